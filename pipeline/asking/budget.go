package asking

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"nuruk/infra/clock"
	"nuruk/infra/human"
	"nuruk/infra/llm"
	"nuruk/infra/store"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// readOthersEvery is how stale a worker's view of the others' spending may be.
const readOthersEvery = 15 * time.Second

var errOverBudget = errors.New("the token budget is spent")

// A budget counts the tokens that a process spends on a model in a run.
// Each process writes its own record, so no counter is shared.
type budget struct {
	store        *store.Store
	folder, name string

	own, others, inFlight atomic.Int64

	mu       sync.Mutex // held while sharing
	written  int64
	lastRead time.Time
}

func spendingOf(recipe, model string) string { return string(artifact.KeyOf("spent", recipe, model)) }

// Spent returns the tokens that all runs of a recipe have spent on a model.
func Spent(ctx context.Context, s *store.Store, recipe, model string) (int64, error) {
	return (&budget{store: s, folder: spendingOf(recipe, model)}).readOthers(ctx)
}

func (p *budget) readOthers(ctx context.Context) (sum int64, err error) {
	budgets, err := store.Values[int64](ctx, p.store, p.folder)
	err = store.UnlessCorrupt(err) // the count is then too low by one process's part
	delete(budgets, p.name)
	for _, spent := range budgets {
		sum += spent
	}
	return sum, err
}

// share stores this process's count. If the recipe sets a limit, it also reads the counts of the others.
func (p *budget) share(ctx context.Context, limit int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.own.Load(); own != p.written {
		if err := store.At[int64](p.store, p.folder+"/"+p.name).Put(ctx, own); err != nil {
			return err
		}
		p.written = own
	}
	if limit == 0 || time.Since(p.lastRead) < readOthersEvery {
		return nil
	}
	others, err := p.readOthers(ctx)
	if err == nil {
		p.others.Store(others)
		p.lastRead = time.Now()
	}
	return err
}

// open allows a request, which must then be settled.
func (p *budget) open(resolved run.LLM) error {
	if resolved.Budget > 0 && p.own.Load()+p.others.Load() >= resolved.Budget {
		return worker.Permanent(fmt.Errorf("%w: %s for %s; raise the llm's budget and run the recipe again, which repeats no call",
			errOverBudget, human.Number(resolved.Budget), resolved.Model))
	}
	p.inFlight.Add(1)
	return nil
}

func (p *budget) settle(tokens llm.Tokens) {
	p.own.Add(tokens.Total())
	p.inFlight.Add(-1)
}

// drain waits until no request is in flight.
func (p *budget) drain(ctx context.Context) {
	for p.inFlight.Load() > 0 && ctx.Err() == nil {
		clock.Sleep(ctx, 50*time.Millisecond)
	}
}
