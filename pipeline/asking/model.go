package asking

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"nuruk/infra/llm"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// The shards that a model works on hold at most maxHeld bytes of source text.
// Each counts for at least leastHeld, which bounds their number too.
const maxHeld, leastHeld = 192 << 20, 1 << 20

// A model is a process's client of one LLM, and the documents that keep it busy.
type model struct {
	*llm.Client

	held     *semaphore.Weighted
	turn     chan struct{} // held by the shard whose documents are being started
	started  atomic.Int64  // documents that have not finished
	finished chan struct{}
}

func newModel(settings run.LLM, log *slog.Logger, logDir string) *model {
	return &model{
		Client: llm.NewClient(settings, log, logDir),
		held:   semaphore.NewWeighted(maxHeld), turn: make(chan struct{}, 1), finished: make(chan struct{}, 1),
	}
}

// hold waits until there is memory for a shard.
func (m *model) hold(ctx context.Context, docs []shard.Document) (release func(), err error) {
	size := 0
	for _, doc := range docs {
		size += len(doc.Text)
	}
	weight := int64(min(max(size, leastHeld), maxHeld/2))
	return func() { m.held.Release(weight) }, m.held.Acquire(ctx, weight)
}

// feed starts do for each of n documents, as fast as the servers accept them.
// It returns when it has started the last one, or when ctx ends.
// Only one shard feeds at a time, so that shards finish one after another.
func (m *model) feed(ctx context.Context, n int, group *sync.WaitGroup, do func(i int)) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
	}
	for i := 0; i < n && m.waitForRoom(ctx); i++ {
		m.started.Add(1)
		group.Go(func() {
			do(i)
			m.started.Add(-1)
			select {
			case m.finished <- struct{}{}:
			default:
			}
		})
	}
}

// hasRoom keeps a few requests waiting, so that a slot that comes free finds
// one. It also bounds the documents that have yet to ask, or never will.
func (m *model) hasRoom() bool {
	slots, waiting := m.Load()
	spare := slots/8 + 16
	return waiting < spare && m.started.Load() < int64(slots+spare)
}

func (m *model) waitForRoom(ctx context.Context) bool {
	for ctx.Err() == nil && !m.hasRoom() {
		select {
		case <-m.finished:
		case <-time.After(50 * time.Millisecond): // slots come with time too
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
