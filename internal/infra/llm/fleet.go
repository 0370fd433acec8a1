package llm

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"nuruk/internal/infra/store"
	"nuruk/internal/infra/worker"
	"nuruk/internal/schemas/artifact"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

// Workers is how many shards a stage takes at once: one to feed the servers,
// and one that is loaded and ready. A shard that has started all its documents
// no longer counts, so that its slow tail leaves no server idle.
const Workers = 2

// A Fleet is a process's way to all models. Stages share it, so that a limit on
// requests holds across shards, and a model is served only once.
type Fleet struct {
	Store *store.Store
	Log   *slog.Logger
	// LogDir holds the logs of the servers that the fleet starts.
	LogDir string

	mu       sync.Mutex
	models   map[artifact.Key]*model
	purses   map[artifact.Key]*purse
	accounts map[artifact.Key]*account
}

// Close stops the servers that the fleet started.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.models {
		m.close()
	}
}

// An account is a process's share of one stage of a corpus in a run.
type account struct {
	run.Asking
	stage run.Stage
	model *model
	purse *purse
	meter *meter
	brake brake
}

func (f *Fleet) account(job *worker.Job, stage run.Stage) *account {
	f.mu.Lock()
	defer f.mu.Unlock()
	return lazily(&f.accounts, artifact.KeyOf("account", job.Run.ID, job.Corpus.Name, stage), func() *account {
		a := &account{Asking: *job.Corpus.Asking(stage), stage: stage, meter: newMeter()}
		a.brake.stage, a.brake.maxFailed = stage, a.MaxFailed
		reach := a.LLM
		reach.Budget, reach.Wait = 0, 0
		a.model = lazily(&f.models, artifact.KeyOf("model", reach), func() *model { return newModel(reach, f.Log, f.LogDir) })
		a.purse = lazily(&f.purses, artifact.KeyOf("purse", job.Run.ID, a.LLM.Model), func() *purse {
			return &purse{store: f.Store, folder: spendingOf(job.Run.Recipe, a.LLM.Model), name: rand.Text()}
		})
		return a
	})
}

func lazily[V any](values *map[artifact.Key]*V, key artifact.Key, create func() *V) *V {
	if *values == nil {
		*values = map[artifact.Key]*V{}
	}
	if (*values)[key] == nil {
		(*values)[key] = create()
	}
	return (*values)[key]
}

// A Result is what a stage makes of one document.
type Result interface {
	// Failure says why the model gave nothing of use. Its reason is empty if it did.
	Failure() shard.Drop
}

// A Task is a stage's work on a shard.
type Task[R Result, M store.Manifest] struct {
	Key      artifact.Key
	Document func(context.Context, Ask, shard.Document) (R, error)
	// Store is given the results in order.
	Store func([]R) (M, error)
}

// Once is [store.Once] for a task. It works on as many documents at once as the
// servers take, and saves their replies as they come, even if it fails. Pass
// its error to [PassOnIfStopped].
func (t Task[R, M]) Once(ctx context.Context, f *Fleet, job *worker.Job, e event.Shard) (result M, reused bool, err error) {
	var s *session
	var own M
	result, reused, err = store.Once(ctx, f.Store, t.Key, func() (_ M, err error) {
		var results []R
		if e.Docs.Size > 0 {
			s = &session{account: f.account(job, e.Route[0]), store: f.Store, job: job, shard: e}
			if results, err = each(ctx, s, t.Document); err != nil {
				return own, err
			}
		}
		own, err = t.Store(results)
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
	job.Metrics.Sifted(e.Docs, stopped.result.Counts, false)
	return job.Report(ctx, e.With(stopped.result).Next())
}
