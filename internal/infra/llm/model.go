package llm

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

// The shards that a model works on hold at most maxHeld bytes of source text.
// Each counts for at least leastHeld, which bounds their number too.
const maxHeld, leastHeld = 192 << 20, 1 << 20

// A model is a process's client of one LLM, and the documents that keep it busy.
type model struct {
	*client
	server *server // nil unless nuruk serves it

	stop    func()
	tending sync.WaitGroup

	held     *semaphore.Weighted
	turn     chan struct{} // held by the shard whose documents are being started
	started  atomic.Int64  // documents that have not finished
	finished chan struct{}
}

func newModel(llm run.LLM, log *slog.Logger, logDir string) *model {
	m := &model{client: newClient(llm, log), held: semaphore.NewWeighted(maxHeld), turn: make(chan struct{}, 1), finished: make(chan struct{}, 1)}
	ctx, stop := context.WithCancel(context.Background())
	m.stop = stop
	m.tending.Go(func() { m.balancer.Run(ctx) })
	if llm.EndpointsFile != "" {
		m.tending.Go(func() { followEndpoints(ctx, llm, log, m.balancer.Set) })
	}
	if llm.Served() {
		m.key = rand.Text()
		m.server = &server{client: m.client, logDir: logDir}
	}
	return m
}

func (m *model) close() {
	m.stop()
	m.tending.Wait()
	if m.server != nil {
		m.server.close()
	}
}

// ask first starts the server, if that is nuruk's to do.
func (m *model) ask(ctx context.Context, request Request, p payer, notes func(string)) (Reply, error) {
	if m.server != nil {
		if err := m.server.ensure(ctx, notes); err != nil {
			return Reply{}, fmt.Errorf("serve %s: %w", m.model, err)
		}
	}
	return m.client.ask(ctx, request, p)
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

// feed starts do for each of n documents, as fast as the servers take them, and
// returns when it has started the last or ctx has ended. Shards take turns, so
// that one is finished before the next is half done.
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
	slots, waiting := m.balancer.Load()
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
