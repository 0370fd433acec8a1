package stage

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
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

// A Runner takes shards through the stages of every kind.
type Runner struct {
	Kinds Kinds
	Store *store.Store
	Fleet *asking.Fleet
}

// Routes returns a route for each kind.
func (r *Runner) Routes() (routes []worker.Route) {
	for _, kind := range r.Kinds {
		workers := runtime.GOMAXPROCS(0)
		if kind.OpenAsker != nil {
			workers = asking.Workers
		}
		handle := func(ctx context.Context, job *worker.Job, e event.Shard) error { return r.run(ctx, job, kind, e) }
		routes = append(routes, worker.OnShard(cmp.Or(kind.Service, kind.Name), run.StageName(kind.Name), workers, handle))
	}
	return routes
}

// An output is a stage's result for a shard. A stage that scores stores the scores in place of documents.
type output struct {
	run.StageResult
	Scores artifact.Blob `json:"scores,omitzero"`
}

func (o output) Blobs() []artifact.Blob { return append(o.StageResult.Blobs(), o.Scores) }

// stageOf returns a stage of the job's corpus, if this build can do it.
func stageOf(job *worker.Job, kind Kind, name run.StageName) (*run.Stage, error) {
	s := job.Corpus.Stage(name)
	if s == nil {
		return nil, worker.Permanent(fmt.Errorf("the corpus has no stage %s", name))
	} else if s.Version != kind.Version { // its result would be stored as the other version's
		return nil, fmt.Errorf("the run has version %d of %s, and this nuruk has version %d; "+
			"upgrade every worker, and run the recipe again", s.Version, kind.Name, kind.Version)
	}
	return s, nil
}

func (r *Runner) run(ctx context.Context, job *worker.Job, kind Kind, e event.Shard) error {
	s, err := stageOf(job, kind, e.Route[0])
	if err != nil {
		return err
	} else if s.WholeCorpus && e.Pass == 0 {
		return r.summarize(ctx, job, kind, s, e)
	}
	out, reused, err := r.once(ctx, job, kind, s, e)
	e = e.Through(run.TrailStep{Scores: out.Scores, Rewrites: s.Rewrites})
	if err != nil {
		return asking.PassOnIfStopped(ctx, job, e, err)
	}
	result, events := out.StageResult, []event.Event{}
	if s.Threshold != nil {
		result, reused, err = store.Once(ctx, r.Store, keys.Kept(s.Threshold, out.Scores, e.Docs), func() (run.StageResult, error) {
			return r.keep(ctx, s.Threshold, e.Docs, out.Scores)
		})
		if err != nil {
			return err
		}
		result.Counts.Rejected = out.Counts.Rejected
		events = append(events, event.ShardScored{Place: e.Place, Stage: s.Name, Scores: out.Scores})
	}
	job.Metrics.SetStageResult(e.Docs, result.Counts, reused)
	return job.Report(ctx, append(events, e.With(result).Next())...)
}

// once returns the stored output, or makes it. One with unanswered documents is made
// again from its stored replies, which asks about those documents alone.
func (r *Runner) once(ctx context.Context, job *worker.Job, kind Kind, s *run.Stage, e event.Shard) (output, bool, error) {
	outdated := func(stored output) (bool, error) {
		if s.Asking == nil || s.Asking.Offline {
			return false, nil
		}
		unanswered, err := r.unanswered(ctx, stored)
		return unanswered > 0, err
	}
	var answers asking.Answers
	var own output
	key := keys.Stage(*s, e.Docs)
	if s.WholeCorpus {
		key = keys.Step(*s, "apply", e.Docs, e.Combined)
	}
	out, reused, err := store.OnceUnless(ctx, r.Store, key, outdated, func() (_ output, err error) {
		if answers, err = r.process(ctx, job, kind, s, e); err == nil {
			own, err = r.put(ctx, s, answers)
		}
		return own, err
	})
	if err == nil && slices.Equal(own.Blobs(), out.Blobs()) {
		err = answers.Prefer(ctx)
	}
	return out, reused, err
}

func (r *Runner) process(
	ctx context.Context, job *worker.Job, kind Kind, s *run.Stage, e event.Shard,
) (answers asking.Answers, err error) {
	if e.Docs.Size == 0 {
		return answers, nil
	}
	if kind.OpenAsker != nil {
		asker, err := kind.OpenAsker(*s)
		if err != nil {
			return answers, err
		}
		return r.Fleet.Ask(ctx, job, s, e, asker.AskAbout)
	}

	processor, err := r.open(kind, s, e)
	if err != nil {
		return answers, err
	}
	docs, err := artifacts.GetRows[shard.Document](ctx, r.Store, e.Docs)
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

func (r *Runner) put(ctx context.Context, s *run.Stage, answers asking.Answers) (out output, err error) {
	if s.Threshold == nil {
		out.StageResult, err = artifacts.PutPartition(ctx, r.Store, shard.PartitionOf(answers.Verdicts))
	} else {
		out.Scores, err = r.putScores(ctx, answers.Verdicts)
	}
	out.Counts.Rejected = answers.Rejected
	return out, err
}
