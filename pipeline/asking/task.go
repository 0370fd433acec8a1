package asking

import (
	"context"
	"errors"
	"slices"

	"nuruk/infra/llm"
	"nuruk/infra/store"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/shard"
)

// A Result is what a stage makes of one document.
type Result interface {
	// Failure says why the model gave nothing of use. Its reason is empty if it did.
	Failure() shard.Drop
}

// A Task is a stage's work on a shard.
type Task[R Result, M store.Manifest] struct {
	Key      artifact.Key
	Document func(context.Context, llm.Ask, shard.Document) (R, error)
	// Store is given the results in order, and their part of [run.Counts.Rejected].
	Store func(results []R, rejected int64) (M, error)
	// Unanswered returns [run.Counts.Unanswered] for a stored result.
	Unanswered func(M) (int64, error)
}

// Once is [store.Once] for a task. It works on as many documents at once as the
// servers take, and saves their replies as they come, even if it fails. Pass
// its error to [PassOnIfStopped].
//
// A result with unanswered documents is made again from its stored replies, which asks about those documents alone.
func (t Task[R, M]) Once(ctx context.Context, f *Fleet, job *worker.Job, e event.Shard) (result M, reused bool, err error) {
	stage := e.Route[0]
	outdated := func(stored M) (bool, error) {
		unanswered, err := t.Unanswered(stored)
		return unanswered > 0 && !job.Corpus.Asking(stage).Offline, err
	}
	var s *session
	var own M
	result, reused, err = store.OnceUnless(ctx, f.Store, t.Key, outdated, func() (_ M, err error) {
		if e.Docs.Size == 0 {
			return t.Store(nil, 0)
		}
		s = &session{account: f.account(job, stage), store: f.Store, job: job, shard: e}
		results, err := each(ctx, s, t.Document)
		if err == nil {
			own, err = t.Store(results, s.rejected.Load())
		}
		return own, err
	})
	if err == nil && s != nil && slices.Equal(own.Blobs(), result.Blobs()) {
		err = s.replies.prefer(ctx)
	}
	return result, reused, err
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
