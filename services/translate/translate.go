// Package translate replaces each document by its translation, or drops it with
// the reason and the model's reply.
package translate

import (
	"context"
	"embed"
	"errors"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/asking"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

//go:embed prompts/*.txt
var prompts embed.FS

// Service is the translate service.
type Service struct {
	Store *store.Store
	Fleet *asking.Fleet
}

// Prepare gives each translated corpus its prompt.
func (*Service) Prepare(_ context.Context, r *recipe.Recipe, spec *run.Spec) error {
	var problems []error
	for i, corpus := range r.Corpora {
		given := corpus.Translate
		if given == nil {
			continue
		}
		prompt, err := asking.Prompt(r, recipe.CorpusPlace(i, "translate.prompt"), given.Prompt, "<translated>", prompts, "prompts/"+given.To+".txt")
		problems = append(problems, err)
		spec.Corpora[i].Translate = &run.Translate{Asking: run.Asking{MaxFailed: *given.MaxFailed}, To: given.To, Prompt: prompt, PassageSize: given.PassageSize}
	}
	return errors.Join(problems...)
}

// Routes takes the shards that are to be translated.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.OnShard(run.StageTranslate, asking.Workers, s.translate)}
}

func (s *Service) translate(ctx context.Context, job *worker.Job, e event.Shard) error {
	settings := job.Corpus.Translate
	e.Trail.Sources = e.Docs
	result, reused, err := asking.Task[shard.Verdict, run.StageResult]{
		Key:      keys.Translate(settings, e.Docs),
		Document: translator{settings}.document,
		Store: func(verdicts []shard.Verdict, rejected int64) (run.StageResult, error) {
			result, err := artifacts.PutPartition(ctx, s.Store, shard.PartitionOf(verdicts))
			result.Counts.Rejected = rejected
			return result, err
		},
		Unanswered: func(result run.StageResult) (int64, error) { return result.Counts.Unanswered(), nil },
	}.Once(ctx, s.Fleet, job, e)
	if err != nil {
		return asking.PassOnIfStopped(ctx, job, e, err)
	}
	job.Metrics.SetStageResult(e.Docs, result.Counts, reused)
	return job.Report(ctx, e.With(result).Next())
}
