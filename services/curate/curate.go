// Package curate cleans corpora before any LLM sees them.
//
// A shard is first cleaned by itself, and signed. With dedup it then waits until its corpus and
// those before it are signed, their signatures are grouped, and it goes on without its copies.
package curate

import (
	"context"
	"log/slog"
	"runtime"

	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/curate/filter"
	"nuruk/services/curate/overlap"
)

// Service is the curate service.
type Service struct {
	Store *store.Store
	Log   *slog.Logger
	// FromFile and FromTask load a benchmark's questions. The ingest and eval services provide them.
	FromFile func(context.Context, *recipe.Recipe, recipe.Benchmark) (run.QuestionSource, error)
	FromTask func(context.Context, *recipe.Recipe, string) (run.QuestionSource, error)

	indexes    recent[*overlap.Index]
	blockLists recent[filter.BlockList]
}

// Routes takes a shard per core at each stage, and groups one corpus at a time.
func (s *Service) Routes() []worker.Route {
	cores := runtime.GOMAXPROCS(0)
	return []worker.Route{
		worker.OnShard("curate", run.StageCurate, cores, s.curate),
		worker.On("curate", 1, await).Harmless(),
		worker.On("curate", 1, s.release).Named("group"),
		worker.OnShard("curate", run.StageDedup, cores, s.dedup),
		worker.OnShard("curate", run.StageDecontaminate, cores, s.decontaminate),
	}
}

func (s *Service) curate(ctx context.Context, job *worker.Job, e event.Shard) error {
	e.Trail.Read = e.Docs
	e, err := s.cleaned(ctx, job, e, job.Corpus.Curate.Cleaning)
	dedup := job.Corpus.Dedup()
	if err != nil {
		return err
	} else if dedup == nil {
		return job.Report(ctx, e.Next())
	}
	var reused bool
	e.Trail.Signature, reused, err = store.Once(ctx, s.Store, keys.Sign(dedup, e.Docs), func() (run.Signature, error) {
		return s.sign(ctx, dedup, e.Docs)
	})
	if err != nil {
		return err
	}
	job.Metrics.Reused = job.Metrics.Reused && reused
	return hold(ctx, job, e.Next())
}

// decontaminate checks rewritten texts, which may match a benchmark as their sources did not.
func (s *Service) decontaminate(ctx context.Context, job *worker.Job, e event.Shard) error {
	e, err := s.cleaned(ctx, job, e.Through(run.TrailStep{}), run.Cleaning{Benchmarks: job.Corpus.Curate.Benchmarks})
	if err != nil {
		return err
	}
	return job.Report(ctx, e.Next())
}
