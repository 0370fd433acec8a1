package stage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// This file applies a stage's threshold to its stored scores.

// A selected is the documents of a shard that reach a threshold.
type selected struct {
	run.StageResult
	Tallies run.Tallies `json:"tallies,omitzero"`
}

// applyThreshold is given a shard whose last step has the scores, and whose Combined has any cuts.
func (t task) applyThreshold(ctx context.Context, e event.Shard) (event.Shard, error) {
	e.Trail.Steps = slices.Clone(e.Trail.Steps)
	step := &e.Trail.Steps[len(e.Trail.Steps)-1]
	key := keys.Kept(t.stage.Threshold, step.Scores, e.Docs)
	if t.stage.Threshold.KeepsAShare() {
		key = keys.Share("apply", key, e.Combined)
	}
	result, reused, err := store.Once(ctx, t.Store, key, func() (selected, error) { return t.selectFrom(ctx, e) })
	step.Tallies = result.Tallies
	if t.stage.Asking != nil || t.stage.Threshold.KeepsAShare() { // otherwise the metrics are about the stage's own work
		t.job.Metrics.Reused = reused
	}
	return e.With(result.StageResult), err
}

func (t task) selectFrom(ctx context.Context, e event.Shard) (result selected, err error) {
	docs, scores, err := t.scored(ctx, e)
	if err != nil {
		return result, err
	}
	var cuts map[string]cut
	if t.stage.Threshold.KeepsAShare() {
		if cuts, err = getJSON[map[string]cut](ctx, t.Store, e.Combined); err != nil {
			return result, err
		}
	}
	var partition shard.Partition
	for i, score := range scores {
		verdict := shard.Verdict{Keep: docs[i], Drop: score.Failure()}
		if score.Score != nil {
			if detail := shortfall(t.stage.Threshold, cuts, docs[i], score); detail != "" {
				verdict.Drop = shard.Drop{Ref: score.Ref, Reason: t.kind.Name, Detail: detail, Reply: score.Reply}
			}
		}
		partition.Add(verdict)
		tally(&result.Tallies, score, verdict.Drop.Reason == "")
	}
	result.StageResult, err = artifacts.PutPartition(ctx, t.Store, partition)
	return result, err
}

// scored returns a shard's documents, and the score of each at this stage.
func (t task) scored(ctx context.Context, e event.Shard) ([]shard.Document, []shard.Score, error) {
	docs, docsErr := artifacts.GetRows[shard.Document](ctx, t.Store, e.Docs)
	scores, err := artifacts.GetRows[shard.Score](ctx, t.Store, e.Trail.Step(t.stage.Name).Scores)
	if err = cmp.Or(docsErr, err); err != nil {
		return nil, nil, err
	}
	for i, doc := range docs {
		// An LLM may fail to give a score. Other logic that gives none has a fault.
		if i >= len(scores) || scores[i].Score == nil && t.stage.Asking == nil {
			return nil, nil, worker.Permanent(fmt.Errorf("the stage has min or keep, and gave %s no score", doc.Ref))
		}
	}
	return docs, scores, nil
}

// shortfall says why a document with a score is dropped, or returns "" if it is kept.
func shortfall(threshold *run.Threshold, cuts map[string]cut, doc shard.Document, score shard.Score) string {
	scored := "scored"
	if score.ByStudent {
		scored = "the student scored it"
	}
	value := threshold.CaseOf(doc.Ref)
	switch rubric := threshold.Rubrics[value]; {
	case rubric.Keep == 0 && *score.Score < rubric.Min:
		return fmt.Sprintf("%s %g, below %g", scored, *score.Score, rubric.Min)
	case rubric.Keep > 0 && placeOf(doc, score).after(cuts[value].Last):
		return fmt.Sprintf("%s %g, and the best %.4g%% of the text ends at %g",
			scored, *score.Score, 100*rubric.Keep, cuts[value].Score)
	}
	return ""
}

func tally(tallies *run.Tallies, score shard.Score, kept bool) {
	if score.Estimate == nil {
		return
	}
	own := &tallies.Judged
	if score.ByStudent {
		own = &tallies.Estimated
	}
	own.Documents++
	if kept {
		own.Kept++
	}
}
