// Package translate replaces each document by its translation, or drops it with
// the reason and the model's reply.
package translate

import (
	"context"
	"embed"

	"nuruk/infra/llm"
	"nuruk/infra/store"
	"nuruk/infra/worker"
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
	Fleet *llm.Fleet
}

// Prepare gives each translated corpus its prompt.
func (*Service) Prepare(_ context.Context, r *recipe.Recipe, spec *run.Spec) error {
	for i, corpus := range r.Corpora {
		if corpus.Translate == nil {
			continue
		}
		prompt, err := prompts.ReadFile("prompts/" + corpus.Translate.To + ".txt")
		if err != nil {
			return err
		}
		spec.Corpora[i].Translate = &run.Translate{To: corpus.Translate.To, Prompt: string(prompt)}
	}
	return nil
}

// Routes holds several shards at once, so that one's slow tail leaves no server idle.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.OnShard(run.StageTranslate, 4, s.translate)}
}

func (s *Service) translate(ctx context.Context, job *worker.Job, e event.Shard) error {
	settings := job.Corpus.Translate
	result, reused, err := store.Once(ctx, s.Store, settings.Key(e.Docs), func() (run.Sifted, error) {
		verdicts, err := llm.Each(ctx, s.Fleet, job, settings.LLM, e, translator{settings}.document)
		if err != nil {
			return run.Sifted{}, err
		}
		return s.Store.PutSifted(ctx, shard.Sift(verdicts))
	})
	if err != nil {
		return err
	}
	job.Metrics.Sifted(e.Docs, result.Counts, reused)
	return job.Publish(ctx, e.With(result).Next())
}
