package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// An ending follows a run that has a pool of its own, and tells its command when the workers are done.
type ending struct {
	run  *runstore.Run
	news chan struct{}

	mu        sync.Mutex
	outcome   *run.Outcome
	packed    bool
	trained   bool
	evaluated map[string]bool // by model
}

// newEnding returns an ending that has seen no events.
func newEnding(r *runstore.Run) *ending {
	return &ending{run: r, news: make(chan struct{}, 1), evaluated: map[string]bool{}}
}

// See takes one of the run's events.
func (end *ending) See(e event.Event) {
	end.mu.Lock()
	defer end.mu.Unlock()
	switch e := e.(type) {
	case *event.RunFinished:
		end.outcome = cmp.Or(end.outcome, &e.Outcome)
	case *event.DatasetPacked:
		end.packed = true
	case *event.ModelExported:
		end.trained = true
	case *event.EvalFinished:
		end.evaluated[e.Model] = true
	default:
		return
	}
	select {
	case end.news <- struct{}{}:
	default:
	}
}

// Wait returns the outcome of a run that has failed or been cancelled. For one that has all its results, it returns
// a success that is not yet recorded. It waits for each result's event too, so that the history has them all.
func (end *ending) Wait(ctx context.Context) (run.Outcome, error) {
	for {
		var again <-chan time.Time
		if outcome := end.recorded(); outcome != nil {
			return *outcome, nil
		} else if results, err := end.run.Results(ctx); err != nil {
			again = time.After(time.Second)
		} else if results.Verdict().State == run.Succeeded && end.announced(results) {
			return run.Outcome{State: run.Succeeded}, nil
		}
		select {
		case <-end.news:
		case <-again:
		case <-ctx.Done():
			return run.Outcome{}, context.Cause(ctx)
		}
	}
}

func (end *ending) recorded() *run.Outcome {
	end.mu.Lock()
	defer end.mu.Unlock()
	return end.outcome
}

func (end *ending) announced(results *runstore.Results) bool {
	end.mu.Lock()
	defer end.mu.Unlock()
	unannounced := func(e run.Evaluation) bool { return !end.evaluated[e.Model] }
	return end.packed && (end.trained || results.Model == nil) && !slices.ContainsFunc(results.Evaluations, unannounced)
}
