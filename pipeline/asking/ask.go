package asking

import (
	"context"

	"nuruk/infra/llm"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// A Question is what a stage asks about one document, in as many requests as that takes.
type Question func(context.Context, llm.Ask, shard.Document) (shard.Verdict, error)

// Answers are the verdicts on a shard's documents, in order.
type Answers struct {
	Verdicts []shard.Verdict
	// Rejected is the shard's contribution to [run.Counts.Rejected].
	Rejected int64

	replies *replies
}

// Ask works on as many of a shard's documents at once as the servers take, and saves their
// replies as they come, even if it fails. Its error is a [*StoppedError] if the corpus was stopped early.
func (f *Fleet) Ask(
	ctx context.Context, job *worker.Job, stage *run.Stage, e event.Shard, docs []shard.Document, question Question,
) (Answers, error) {
	s := &session{account: f.account(job, stage), store: f.Store, job: job, shard: e}
	verdicts, err := s.each(ctx, docs, question)
	return Answers{verdicts, s.rejected.Load(), s.replies}, err
}

// Prefer marks these replies as the ones that the stored result was made from.
// Later runs then find them before those of any other worker.
func (a Answers) Prefer(ctx context.Context) error {
	if a.replies == nil {
		return nil
	}
	return a.replies.prefer(ctx)
}
