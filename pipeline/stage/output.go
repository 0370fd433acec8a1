package stage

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

// This file calls a kind's logic on a shard, and stores what it makes.

// An output is a stage's result for a shard, before any threshold.
// A stage that only scores has no documents in it. Otherwise the scores are those of the kept documents.
type output struct {
	run.StageResult
	Scores artifact.Blob `json:"scores,omitzero"`
}

func (o output) Blobs() []artifact.Blob { return append(o.StageResult.Blobs(), o.Scores) }

func (o output) applyTo(e event.Shard) event.Shard {
	if onlyScores := o.Counts.Read == 0; onlyScores {
		e.Counts.Rejected += o.Counts.Rejected
		return e
	}
	return e.With(o.StageResult)
}

func (t task) keyOf(e event.Shard) artifact.Key {
	switch s := *t.stage; {
	case s.WholeCorpus:
		return keys.Step(s, "apply", e.Docs, e.Combined)
	case s.Beside != "":
		return keys.Beside(s, e.Docs, e.Trail.Step(s.Beside).Input)
	default:
		return keys.Stage(s, e.Docs)
	}
}

// output returns the stored one, or makes it. One with unanswered documents is made
// again from its stored replies, which asks about those documents alone.
func (t task) output(ctx context.Context, e event.Shard) (_ output, reused bool, err error) {
	outdated := func(stored output) (bool, error) {
		if t.stage.Asking == nil || t.stage.Asking.Offline {
			return false, nil
		}
		unanswered, err := t.unanswered(ctx, stored)
		return unanswered > 0, err
	}
	var answers asking.Answers
	var own output
	out, reused, err := store.OnceUnless(ctx, t.Store, t.keyOf(e), outdated, func() (_ output, err error) {
		if answers, err = t.answer(ctx, e); err == nil {
			own, err = t.put(ctx, answers)
		}
		return own, err
	})
	if err == nil && slices.Equal(own.Blobs(), out.Blobs()) {
		err = answers.Prefer(ctx)
	}
	return out, reused, err
}

// unanswered returns [run.Counts.Unanswered] for an output.
func (t task) unanswered(ctx context.Context, out output) (int64, error) {
	scores, err := artifacts.GetRows[shard.Score](ctx, t.Store, out.Scores)
	unscored := slices.DeleteFunc(scores, func(score shard.Score) bool { return score.Score != nil })
	return out.Counts.Unanswered() + int64(len(unscored)), err
}

// documents returns a shard's, as the stage is to be given them.
func (t task) documents(ctx context.Context, e event.Shard) ([]shard.Document, error) {
	docs, err := artifacts.WithOriginals(ctx, t.Store, e.Docs, e.Trail.Step(t.stage.Beside).Input)
	if t.stage.Versions == 0 {
		return docs, err
	}
	// The versions of a document lie far apart, so that a model in training cannot copy one from another.
	var versions []shard.Document
	for n := 1; n <= t.stage.Versions; n++ {
		for _, doc := range docs {
			doc.Ref = doc.WithVersion(n)
			versions = append(versions, doc)
		}
	}
	return versions, err
}

func (t task) answer(ctx context.Context, e event.Shard) (answers asking.Answers, err error) {
	docs, err := t.documents(ctx, e)
	if len(docs) == 0 || err != nil {
		return answers, err
	}
	if t.kind.OpenAsker != nil {
		asker, err := t.kind.OpenAsker(*t.stage)
		if err != nil {
			return answers, err
		}
		return t.Fleet.Ask(ctx, t.job, t.stage, e, docs, asker.AskAbout)
	}

	processor, err := t.open(ctx, e)
	if err != nil {
		return answers, err
	}
	if answers.Verdicts, err = processor.Process(ctx, docs); err != nil {
		return answers, err
	} else if len(answers.Verdicts) != len(docs) {
		return answers, worker.Permanent(fmt.Errorf("the stage gave %d verdicts on %d documents", len(answers.Verdicts), len(docs)))
	}
	for _, verdict := range answers.Verdicts {
		if shard.MayBeUnanswered(verdict.Failure().Reason) { // no server was asked, whatever the reason is called
			answers.Rejected++
		}
	}
	return answers, nil
}

// open returns the processor for a shard of a kind that asks no LLM.
func (t task) open(ctx context.Context, e event.Shard) (Processor, error) {
	if t.kind.OpenCorpus != nil {
		processor, err := t.kind.OpenCorpus(*t.stage)
		return applier{processor, t.Store, e.Combined}, err
	}
	identity := []any{keys.Stage(*t.stage, artifact.Blob{}), string(t.stage.Runtime)}
	return t.processors.Get(identity, func() (Processor, error) { return t.kind.Open(ctx, t.Store, *t.stage) })
}

func (t task) put(ctx context.Context, answers asking.Answers) (out output, err error) {
	verdicts := answers.Verdicts
	if slices.ContainsFunc(verdicts, func(v shard.Verdict) bool { return v.Keep.Text != "" || v.Score == nil }) {
		if out, err = t.putPartition(ctx, shard.PartitionOf(verdicts)); err != nil {
			return out, err
		}
	}
	out.Counts.Rejected = answers.Rejected
	out.Scores, err = artifacts.PutRows(ctx, t.Store, scoresOf(verdicts))
	return out, err
}

func (t task) putPartition(ctx context.Context, partition shard.Partition) (out output, err error) {
	out.StageResult, err = artifacts.PutPartition(ctx, t.Store, partition)
	out.Counts.Added = out.Counts.Read - out.Counts.Read/int64(max(t.stage.Versions, 1))
	return out, err
}

// scoresOf returns a row for each document that is not dropped, or nil if none of them has a score.
func scoresOf(verdicts []shard.Verdict) (scores []shard.Score) {
	scored := false
	for _, verdict := range verdicts {
		switch {
		case verdict.Drop.Reason != "":
		case verdict.Score == nil:
			scores = append(scores, shard.Score{Ref: verdict.Keep.Ref})
		default:
			scores, scored = append(scores, *verdict.Score), true
		}
	}
	if !scored {
		return nil
	}
	return scores
}

// dropAll empties a shard whose corpus was stopped early. A document that has failed keeps its own reason.
func (t task) dropAll(ctx context.Context, e event.Shard, failures []shard.Drop) (output, error) {
	docs, err := t.documents(ctx, e)
	if err != nil {
		return output{}, err
	}
	failed, drops := shard.IndexOf(failures), make([]shard.Drop, len(docs))
	for i, doc := range docs {
		if drops[i] = failed.Find(doc.Ref); drops[i].Reason == "" {
			drops[i] = shard.Drop{Ref: doc.Ref, Reason: shard.Stopped}
		}
	}
	return t.putPartition(ctx, shard.Partition{Drops: drops})
}
