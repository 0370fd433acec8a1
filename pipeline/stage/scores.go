package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

func (r *Runner) putScores(ctx context.Context, verdicts []shard.Verdict) (artifact.Blob, error) {
	scores := make([]shard.Score, len(verdicts))
	for i, verdict := range verdicts {
		if verdict.Score == nil {
			return artifact.Blob{}, worker.Permanent(errors.New("the stage has a threshold, and gave a verdict with no score"))
		}
		scores[i] = *verdict.Score
	}
	return artifacts.PutRows(ctx, r.Store, scores)
}

// unanswered returns [run.Counts.Unanswered] for an output.
func (r *Runner) unanswered(ctx context.Context, out output) (int64, error) {
	scores, err := artifacts.GetRows[shard.Score](ctx, r.Store, out.Scores)
	unscored := slices.DeleteFunc(scores, func(score shard.Score) bool { return score.Score != nil })
	return out.Counts.Unanswered() + int64(len(unscored)), err
}

// keep applies a threshold.
func (r *Runner) keep(
	ctx context.Context, threshold *run.Threshold, docsBlob, scoresBlob artifact.Blob,
) (run.StageResult, error) {
	docs, err := artifacts.GetRows[shard.Document](ctx, r.Store, docsBlob)
	if err != nil {
		return run.StageResult{}, err
	}
	scores, err := artifacts.GetRows[shard.Score](ctx, r.Store, scoresBlob)
	if err != nil {
		return run.StageResult{}, err
	}
	var partition shard.Partition
	for i, score := range scores {
		verdict := shard.Verdict{Keep: docs[i], Drop: score.Failure()}
		if least := threshold.RubricFor(score.Ref).Min; score.Score != nil && *score.Score < least {
			verdict.Drop = shard.Drop{
				Ref:    score.Ref,
				Reason: "score",
				Detail: fmt.Sprintf("scored %d, below %d", *score.Score, least),
				Reply:  score.Reply,
			}
		}
		partition.Add(verdict)
	}
	return artifacts.PutPartition(ctx, r.Store, partition)
}
