package asking

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"nuruk/pipeline/worker"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// Each window has as many documents as all the windows before it, within these bounds.
// So a bad prompt is noticed early, and a patch of odd documents late in a corpus does not stop it.
const firstWindow, largestWindow = 100, 20_000

// A breaker stops a corpus when too many of its documents fail.
type breaker struct {
	stage     run.StageName
	maxFailed float64
	stop      atomic.Pointer[run.Stop]

	mu      sync.Mutex
	started int
	current *window
}

// A window is a range of documents in the order in which they were started.
// The order of finishing would mislead, since a refusal comes back long before a translation.
type window struct {
	size, room, failed int
	reasons            map[string]int
}

func (b *breaker) stopped() *run.Stop { return b.stop.Load() }

func (b *breaker) start() *window {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil || b.current.room == 0 {
		size := min(max(b.started, firstWindow), largestWindow)
		b.current = &window{size: size, room: size, reasons: map[string]int{}}
	}
	b.started++
	b.current.room--
	return b.current
}

func (b *breaker) finish(w *window, failure shard.Drop, shardID string) {
	if failure.Reason == "" {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	w.reasons[failure.Reason]++
	w.failed++
	if float64(w.failed) <= b.maxFailed*float64(w.size) {
		return
	}
	commonest := failure.Reason
	for reason, n := range w.reasons {
		if n > w.reasons[commonest] {
			commonest = reason
		}
	}
	b.stop.CompareAndSwap(nil, &run.Stop{Shard: shardID, Cause: fmt.Sprintf(
		"%s stopped it early: more than max_failed (%g) of %d documents in a row failed, most often as %s; the last was %s: %s",
		b.stage, b.maxFailed, w.size, commonest, failure.Ref, failure.Detail)})
}

// share publishes this worker's decision to stop, or reads that of another worker.
func (b *breaker) share(ctx context.Context, job *worker.Job) error {
	record := job.Run.Stop(job.Corpus.Name)
	if stop := b.stopped(); stop != nil {
		_, err := record.PutIfAbsent(ctx, *stop)
		return err
	}
	stop, err := record.Get(ctx)
	b.stop.CompareAndSwap(nil, stop)
	return err
}

var errStopped = errors.New("the corpus was stopped early")

// A StoppedError says that a shard's corpus was stopped early.
// It is an error so that it is not stored as the shard's result, and a later run starts afresh.
type StoppedError struct {
	// Failures has a drop for each document that had failed by then, and one with no reason for each other.
	Failures []shard.Drop
}

func (*StoppedError) Error() string { return errStopped.Error() }
