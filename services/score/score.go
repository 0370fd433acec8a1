// Package score has a model judge each document by a rubric. Every score is
// stored, and the threshold is applied afterwards, so changing it costs no call.
package score

import (
	"context"
	"embed"
	"fmt"

	"nuruk/infra/llm"
	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

//go:embed rubrics/*.txt
var rubrics embed.FS

// Service is the score service.
type Service struct {
	Store *store.Store
	Fleet *llm.Fleet
}

// Prepare gives each scored corpus its rubric.
func (*Service) Prepare(_ context.Context, r *recipe.Recipe, spec *run.Spec) error {
	for i, corpus := range r.Corpora {
		if corpus.Score == nil {
			continue
		}
		prompt, err := rubrics.ReadFile("rubrics/" + corpus.Score.Rubric + ".txt")
		if err != nil {
			return err
		}
		spec.Corpora[i].Score = &run.Score{Rubric: corpus.Score.Rubric, Prompt: string(prompt), Min: *corpus.Score.Min}
	}
	return nil
}

// Routes holds several shards at once, so that one's slow tail leaves no server idle.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.OnShard(run.StageScore, 4, s.score)}
}

// scored is a score for each document of a shard, in order.
type scored struct {
	Scores artifact.Blob `json:"scores"`
}

func (s scored) Blobs() []artifact.Blob { return []artifact.Blob{s.Scores} }

func (s *Service) score(ctx context.Context, job *worker.Job, e event.Shard) error {
	settings := job.Corpus.Score
	judged, _, err := store.Once(ctx, s.Store, settings.Key(e.Docs), func() (scored, error) {
		scores, err := llm.Each(ctx, s.Fleet, job, settings.LLM, e, judge{settings}.document)
		if err != nil {
			return scored{}, err
		}
		blob, err := store.PutRows(ctx, s.Store, scores)
		return scored{blob}, err
	})
	if err != nil {
		return err
	}
	result, reused, err := store.Once(ctx, s.Store, settings.KeptKey(judged.Scores, e.Docs), func() (run.Sifted, error) {
		return s.keep(ctx, e.Docs, judged.Scores, settings.Min)
	})
	if err != nil {
		return err
	}
	job.Metrics.Sifted(e.Docs, result.Counts, reused)
	if err := job.Publish(ctx, event.ShardScored{Place: e.Place, Rubric: settings.Rubric, Scores: judged.Scores}); err != nil {
		return err
	}
	return job.Publish(ctx, e.With(result).Next())
}

// keep applies the threshold.
func (s *Service) keep(ctx context.Context, docsBlob, scoresBlob artifact.Blob, least int) (run.Sifted, error) {
	docs, err := store.GetRows[shard.Document](ctx, s.Store, docsBlob)
	if err != nil {
		return run.Sifted{}, err
	}
	scores, err := store.GetRows[shard.Score](ctx, s.Store, scoresBlob)
	if err != nil {
		return run.Sifted{}, err
	}
	var sifted shard.Sifted
	for i, score := range scores {
		verdict := shard.Verdict{Keep: docs[i], Drop: shard.Drop{Ref: score.Ref, Reply: score.Reply}}
		if score.Score == nil {
			verdict.Drop.Reason, verdict.Drop.Detail = "unscored", "no reply ended with a score"
		} else if *score.Score < least {
			verdict.Drop.Reason, verdict.Drop.Detail = "score", fmt.Sprintf("scored %d, below %d", *score.Score, least)
		}
		sifted.Add(verdict)
	}
	return s.Store.PutSifted(ctx, sifted)
}
