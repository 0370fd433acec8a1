// Package translate replaces each document by its translation, or drops it with
// the reason and the model's reply.
package translate

import (
	"context"
	"embed"
	"errors"

	"nuruk/internal/infra/llm"
	"nuruk/internal/infra/store"
	"nuruk/internal/infra/worker"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/recipe"
	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

//go:embed prompts/*.txt
var prompts embed.FS

// Service is the translate service.
type Service struct {
	Store *store.Store
	Fleet *llm.Fleet
}

// Prepare gives each translated corpus its prompt.
func (*Service) Prepare(_ context.Context, r *recipe.Recipe, spec *run.Spec) error {
	var problems []error
	for i, corpus := range r.Corpora {
		given := corpus.Translate
		if given == nil {
			continue
		}
		prompt, err := llm.Prompt(r, recipe.CorpusPlace(i, "translate.prompt"), given.Prompt, "<translated>", prompts, "prompts/"+given.To+".txt")
		problems = append(problems, err)
		spec.Corpora[i].Translate = &run.Translate{Asking: run.Asking{MaxFailed: *given.MaxFailed}, To: given.To, Prompt: prompt, PassageSize: given.PassageSize}
	}
	return errors.Join(problems...)
}

// Routes takes the shards that are to be translated.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.OnShard(run.StageTranslate, llm.Workers, s.translate)}
}

func (s *Service) translate(ctx context.Context, job *worker.Job, e event.Shard) error {
	settings := job.Corpus.Translate
	e.Trail.Sources = e.Docs
	result, reused, err := llm.Task[shard.Verdict, run.Sifted]{
		Key:      settings.Key(e.Docs),
		Document: translator{settings}.document,
		Store: func(verdicts []shard.Verdict, rejected int64) (run.Sifted, error) {
			result, err := s.Store.PutSifted(ctx, shard.Sift(verdicts))
			result.Counts.Rejected = rejected
			return result, err
		},
		Unanswered: func(result run.Sifted) (int64, error) { return result.Counts.Unanswered(), nil },
	}.Once(ctx, s.Fleet, job, e)
	if err != nil {
		return llm.PassOnIfStopped(ctx, job, e, err)
	}
	job.Metrics.Sifted(e.Docs, result.Counts, reused)
	return job.Report(ctx, e.With(result).Next())
}
