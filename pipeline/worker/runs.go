package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"nuruk/infra/clock"
	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
)

const (
	// rememberedRuns bounds the specs in memory, each of which lists its files.
	rememberedRuns = 32
	// goingFor is how long "still running" is cached, which saves a read of the store for each event of a busy run.
	goingFor = 100 * time.Millisecond
)

type knownRun struct {
	*runstore.Run
	seenGoing atomic.Pointer[time.Time]
}

func (p *Pool) run(ctx context.Context, id string) (*knownRun, error) {
	if r, ok := p.runs.Get(id); ok {
		return r, nil
	}
	opened, err, _ := p.opening.Do(id, func() (any, error) { return runstore.Open(ctx, p.Store, id) })
	if err != nil {
		return nil, err
	}
	r := &knownRun{Run: opened.(*runstore.Run)}
	p.runs.Add(id, r)
	return r, nil
}

// ended reports whether a run has ended. If the store does not answer, it assumes that the run is still going.
func (r *knownRun) ended(ctx context.Context) bool {
	if seen := r.seenGoing.Load(); seen != nil && time.Since(*seen) < goingFor {
		return false
	}
	outcome, err := r.Outcome().Get(ctx)
	ended := outcome != nil || errors.Is(err, store.ErrCorrupt)
	if !ended {
		r.seenGoing.Store(new(time.Now()))
	}
	return ended
}

// watch stops the work if the run ends.
func (r *knownRun) watch(ctx context.Context, interval time.Duration, stop context.CancelCauseFunc) {
	for clock.Sleep(ctx, interval) {
		if r.ended(ctx) {
			stop(errRunEnded)
		}
	}
}
