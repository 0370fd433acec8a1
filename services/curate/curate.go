// Package curate cleans corpora before any LLM sees them.
//
// Each shard is filtered, decontaminated and masked by itself. Package dedup then drops the copies.
package curate

import (
	"context"
	"log/slog"
	"runtime"

	"nuruk/infra/recent"
	"nuruk/infra/store"
	"nuruk/pipeline/barrier"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/curate/dedup"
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

	indexes recent.Cache[*overlap.Index]
	lists   recent.Cache[filter.Lists]
}

// Routes takes a shard per core at each stage.
func (s *Service) Routes() []worker.Route {
	cores := runtime.GOMAXPROCS(0)
	return []worker.Route{
		worker.OnShard("curate", run.StageCurate, cores, s.curate),
		worker.OnShard("curate", run.StageDedup, cores, (&dedup.Stage{Store: s.Store}).Take),
		worker.OnShard("curate", run.StageDecontaminate, cores, s.decontaminate),
	}
}

// Combiners returns dedup's, under its kind.
func (s *Service) Combiners() map[string]barrier.Combiner {
	return map[string]barrier.Combiner{string(run.StageDedup): (&dedup.Stage{Store: s.Store}).Combine}
}

func (s *Service) curate(ctx context.Context, job *worker.Job, e event.Shard) error {
	e.Trail.Read = e.Docs
	e, err := s.cleaned(ctx, job, e, job.Corpus.Curate.Cleaning)
	if err != nil {
		return err
	}
	return job.Report(ctx, e.Next())
}

// decontaminate checks rewritten texts, which may match a benchmark or hold personal data as their sources did not.
func (s *Service) decontaminate(ctx context.Context, job *worker.Job, e event.Shard) error {
	again := job.Corpus.Curate.Cleaning
	again.Filters = run.Filters{}
	e, err := s.cleaned(ctx, job, e.Through(run.TrailStep{}), again)
	if err != nil {
		return err
	}
	return job.Report(ctx, e.Next())
}
