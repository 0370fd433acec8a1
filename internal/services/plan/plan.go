// Package plan starts and ends runs: it turns a recipe into a spec, hands out
// the files that are not built yet, and says when the run is over.
package plan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"nuruk/internal/infra/bus"
	"nuruk/internal/infra/ledger"
	"nuruk/internal/infra/store"
	"nuruk/internal/infra/worker"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/failure"
	"nuruk/internal/schemas/run"
)

// Service is the plan service.
type Service struct {
	Store *store.Store
	Bus   *bus.Bus
	// ForCorpora prepare what a corpus needs by itself. ForRecipe follow with the rest.
	ForCorpora, ForRecipe []Preparer
}

// Routes has the run's first event, and every one that can be its last.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{
		worker.On("plan", 1, start),
		worker.On("plan", 4, s.handOut),
		worker.On("plan", 1, endAfter[event.DatasetPacked](s)).AfterTheEnd(),
		worker.On("plan", 1, endAfter[event.ModelExported](s)).AfterTheEnd(),
		worker.On("plan", 1, endAfter[event.EvalFinished](s)).AfterTheEnd(),
		worker.On("plan", 1, s.fail).AfterTheEnd(),
	}
}

// Submit stores a spec as a new run for a pool of workers, and starts it.
func (s *Service) Submit(ctx context.Context, spec *run.Spec, pool string) (*ledger.Run, error) {
	spec.Pool = pool
	r, err := ledger.Create(ctx, s.Store, spec)
	if err != nil {
		return nil, err
	}
	return r, s.announce(ctx, r)
}

func start(ctx context.Context, job *worker.Job, e event.RecipeSubmitted) error {
	for _, corpus := range job.Run.Corpora {
		if err := job.Publish(ctx, event.CorpusPlanned{Place: event.Place{Run: e.Run, Corpus: corpus.Name}}); err != nil {
			return err
		}
	}
	return nil
}

// handful is how many files one event hands out, so that corpora take turns and a crash repeats little.
const handful = 1000

func (s *Service) handOut(ctx context.Context, job *worker.Job, e event.CorpusPlanned) error {
	if e.From == 0 {
		built, err := s.Store.FindPacked(ctx, job.Run.CorpusKey(job.Corpus))
		if built != nil {
			return job.Publish(ctx, event.CorpusPacked{Place: e.Place, Packed: *built, Reused: true})
		} else if err == nil {
			err = job.Publish(ctx, event.CorpusAwaited{Place: e.Place})
		}
		if err == nil && job.Corpus.Dedup() != nil {
			err = job.Publish(ctx, event.SignaturesAwaited{Place: e.Place})
		}
		if err != nil {
			return err
		}
	}
	for file := e.From; file < len(job.Corpus.Files); file++ {
		if file == e.From+handful {
			return job.Publish(ctx, event.CorpusPlanned{Place: e.Place, From: file})
		} else if err := job.Publish(ctx, event.PlanSource(e.Place, file, event.Rebuild{})); err != nil {
			return err
		}
	}
	return nil
}

func endAfter[E event.Event](s *Service) worker.Handler[E] {
	return func(ctx context.Context, job *worker.Job, _ E) error { return s.endIfComplete(ctx, job.Run) }
}

func (s *Service) endIfComplete(ctx context.Context, r *ledger.Run) error {
	results, err := r.Results(ctx)
	if err != nil || !results.Complete() {
		return err
	}
	for _, e := range results.Evaluations {
		if e.Error != "" {
			return s.End(ctx, r, run.Failed, fmt.Sprintf("eval of %s: %s; running the recipe again repeats only the evaluations that failed", e.Model, e.Error))
		}
	}
	return s.End(ctx, r, run.Succeeded, "")
}

// fail ends the run that recovery has stopped. A failed evaluation waits for
// the rest, so that it never costs the training.
func (s *Service) fail(ctx context.Context, job *worker.Job, e event.RecoveryDecided) error {
	if e.Action != failure.Stop {
		return nil
	}
	if e.Event == (event.EvalRequested{}).Type() || e.Event == (event.CheckpointDue{}).Type() {
		evaluation := job.Run.Describe(run.Subject(e.Shard))
		evaluation.Error = e.Reason
		if _, err := job.Run.Evaluation(run.Subject(e.Shard)).Pin(ctx, evaluation); err != nil {
			return err
		}
		return s.endIfComplete(ctx, job.Run)
	}
	cause := errors.New(event.Work{Place: e.Place, Service: e.Service}.Describe() + ": " + e.Reason)
	if job.Corpus != nil && job.Corpus.Published {
		cause = withRemedy(cause, job.Run.Recipe, job.Corpus.Name)
	}
	return s.End(ctx, job.Run, run.Failed, cause.Error())
}

// End ends a run, unless it has ended. The end is published even if the store
// cannot take it, so that no one is left waiting.
func (s *Service) End(ctx context.Context, r *ledger.Run, state run.State, cause string) error {
	outcome, err := r.Outcome().Pin(ctx, run.Outcome{State: state, Error: cause, Ended: time.Now().UTC()})
	return errors.Join(err, s.Bus.Publish(ctx, r.Pool, event.RunFinished{Place: event.Place{Run: r.ID}, Outcome: outcome}))
}
