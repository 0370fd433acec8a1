// Package asking takes a shard's documents to an LLM, and stores every reply so that none is paid for twice.
package asking

import (
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"nuruk/infra/store"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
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
	budgets  map[artifact.Key]*budget
	accounts map[artifact.Key]*account
	indexes  map[artifact.Key]*index
}

// Close stops the servers that the fleet started.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.models {
		m.Close()
	}
}

// An account is a process's share of one stage of a corpus in a run.
type account struct {
	run.Asking
	stage  run.Stage
	model  *model
	budget *budget
	meter  *meter
	index  *index
	// opened is by this process's clock, unlike the time of the run.
	opened  time.Time
	breaker breaker
}

func (f *Fleet) account(job *worker.Job, stage run.Stage) *account {
	f.mu.Lock()
	defer f.mu.Unlock()
	return lazily(&f.accounts, artifact.KeyOf("account", job.Run.ID, job.Corpus.Name, stage), func() *account {
		a := &account{Asking: *job.Corpus.Asking(stage), stage: stage, meter: newMeter(), opened: time.Now()}
		a.index = lazily(&f.indexes, artifact.Key(stage), func() *index { return newIndex(f.Store, stage) })
		a.breaker.stage, a.breaker.maxFailed = stage, a.MaxFailed
		reach := a.LLM
		reach.Budget, reach.Wait = 0, 0
		a.model = lazily(&f.models, artifact.KeyOf("model", reach), func() *model { return newModel(reach, f.Log, f.LogDir) })
		a.budget = lazily(&f.budgets, artifact.KeyOf("budget", job.Run.ID, a.LLM.Model), func() *budget {
			return &budget{store: f.Store, folder: spendingOf(job.Run.Recipe, a.LLM.Model), name: rand.Text()}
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
