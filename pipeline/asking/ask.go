package asking

import (
	"context"
	"errors"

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

// Ask works on as many documents of a shard at once as the servers take, and saves their
// replies as they come, even if it fails. Pass its error to [PassOnIfStopped].
func (f *Fleet) Ask(ctx context.Context, job *worker.Job, stage *run.Stage, e event.Shard, question Question) (Answers, error) {
	s := &session{account: f.account(job, stage), store: f.Store, job: job, shard: e}
	verdicts, err := s.each(ctx, question)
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

// PassOnIfStopped returns err, unless it means that the corpus was stopped
// early. The shard then goes on with all its documents dropped.
func PassOnIfStopped(ctx context.Context, job *worker.Job, e event.Shard, err error) error {
	stopped, ok := errors.AsType[stoppedError](err)
	if !ok {
		return err
	}
	job.Metrics.SetStageResult(e.Docs, stopped.result.Counts, false)
	return job.Report(ctx, e.With(stopped.result).Next())
}
