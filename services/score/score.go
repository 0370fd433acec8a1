// Package score has a model judge each document by a rubric. Every score is
// stored, and the threshold is applied afterwards, so changing it costs no call.
package score

import (
	"context"
	"fmt"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/asking"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// Service is the score service.
type Service struct {
	Store *store.Store
	Fleet *asking.Fleet
}

// Routes takes the shards that are to be scored.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.OnShard(run.StageScore, asking.Workers, s.score)}
}

// scored is a score for each document of a shard, in order.
type scored struct {
	Scores artifact.Blob `json:"scores"`
	// Rejected is its part of [run.Counts.Rejected].
	Rejected int64 `json:"rejected,omitzero"`
}

func (s scored) Blobs() []artifact.Blob { return []artifact.Blob{s.Scores} }

func (s *Service) score(ctx context.Context, job *worker.Job, e event.Shard) error {
	settings := job.Corpus.Score
	judged, _, err := asking.Task[shard.Score, scored]{
		Key:      keys.Score(settings, e.Docs),
		Document: judge{settings}.document,
		Store: func(scores []shard.Score, rejected int64) (scored, error) {
			blob, err := artifacts.PutRows(ctx, s.Store, scores)
			return scored{blob, rejected}, err
		},
		Unanswered: func(judged scored) (int64, error) {
			scores, err := artifacts.GetRows[shard.Score](ctx, s.Store, judged.Scores)
			unscored := slices.DeleteFunc(scores, func(score shard.Score) bool { return score.Score != nil })
			return int64(len(unscored)) - judged.Rejected, err
		},
	}.Once(ctx, s.Fleet, job, e)
	if err != nil {
		return asking.PassOnIfStopped(ctx, job, e, err)
	}
	e.Trail.Judged, e.Trail.Scores = e.Docs, judged.Scores
	result, reused, err := store.Once(ctx, s.Store, keys.Kept(settings, judged.Scores, e.Docs), func() (run.StageResult, error) {
		return s.keep(ctx, e.Docs, judged.Scores, settings)
	})
	if err != nil {
		return err
	}
	result.Counts.Rejected = judged.Rejected
	job.Metrics.SetStageResult(e.Docs, result.Counts, reused)
	return job.Report(ctx, event.ShardScored{Place: e.Place, Scores: judged.Scores}, e.With(result).Next())
}

// keep applies the threshold.
func (s *Service) keep(ctx context.Context, docsBlob, scoresBlob artifact.Blob, settings *run.Score) (run.StageResult, error) {
	docs, err := artifacts.GetRows[shard.Document](ctx, s.Store, docsBlob)
	if err != nil {
		return run.StageResult{}, err
	}
	scores, err := artifacts.GetRows[shard.Score](ctx, s.Store, scoresBlob)
	if err != nil {
		return run.StageResult{}, err
	}
	var partition shard.Partition
	for i, score := range scores {
		verdict := shard.Verdict{Keep: docs[i], Drop: score.Failure()}
		if least := rubricFor(settings, score.Ref).Min; score.Score != nil && *score.Score < least {
			verdict.Drop = shard.Drop{Ref: score.Ref, Reason: "score", Detail: fmt.Sprintf("scored %d, below %d", *score.Score, least), Reply: score.Reply}
		}
		partition.Add(verdict)
	}
	return artifacts.PutPartition(ctx, s.Store, partition)
}
