package llm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

const (
	saveEvery   = 3 * time.Second // what a killed worker can lose
	reportEvery = 10              // saves
)

// A Fleet is a process's way to all models. Stages share it, so that a limit on
// requests holds across shards, and a model is served only once.
type Fleet struct {
	Store *store.Store
	Log   *slog.Logger
	// LogDir holds the logs of the servers that the fleet starts.
	LogDir string

	clients sync.Map // by their settings' key
	servers sync.Map // by model
}

// Close stops the servers that the fleet started.
func (f *Fleet) Close() {
	for _, s := range f.servers.Range {
		s.(*server).close()
	}
}

// Each calls do for all the documents of a shard, as many at once as the
// servers take, and returns the results in order. Replies are saved as they
// come, even if it fails, and the calls are added to the job's metrics.
func Each[T any](ctx context.Context, f *Fleet, job *worker.Job, llm run.LLM, e event.Shard,
	do func(context.Context, Ask, shard.Document) (T, error),
) ([]T, error) {
	docs, err := store.GetRows[shard.Document](ctx, f.Store, e.Docs)
	if err != nil {
		return nil, err
	}
	saved, err := loadReplies(ctx, f.Store, e.Origin)
	if err != nil {
		return nil, err
	}
	notes := job.Notes(ctx)
	ask, release := f.connect(llm, notes)
	defer release()
	ask = saved.before(llm.Model, counted(ask, &job.Metrics))

	var done atomic.Int64
	results := make([]T, len(docs))
	finished := make(chan error)
	go func() {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(llm.Concurrency * max(len(llm.Endpoints), 1))
		for i := 0; i < len(docs) && ctx.Err() == nil; i++ {
			group.Go(func() (err error) {
				if results[i], err = do(ctx, ask, docs[i]); err != nil {
					return fmt.Errorf("%s: %w", docs[i].Ref, err)
				}
				done.Add(1)
				return nil
			})
		}
		finished <- group.Wait()
	}()
	for saves := 1; ; saves++ {
		select {
		case <-time.After(saveEvery):
			_ = saved.save(ctx) // the next one tries again
			if saves%reportEvery == 0 {
				notes(fmt.Sprintf("%d of %d documents", done.Load(), len(docs)))
			}
		case err := <-finished:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			err = errors.Join(err, ctx.Err(), saved.save(last))
			cancel()
			return results, err
		}
	}
}

func (f *Fleet) connect(llm run.LLM, notes func(string)) (ask Ask, release func()) {
	if len(llm.Endpoints) == 0 {
		s, _ := f.servers.LoadOrStore(llm.Model, &server{llm: llm, logDir: f.LogDir})
		return s.(*server).use(notes)
	}
	c, _ := f.clients.LoadOrStore(artifact.KeyOf("llm", llm), newClient(llm))
	return c.(*client).ask, func() {}
}

func counted(ask Ask, metrics *event.Metrics) Ask {
	return func(ctx context.Context, request Request) (Reply, error) {
		reply, err := ask(ctx, request)
		if err == nil {
			atomic.AddInt64(&metrics.LLMCalls, 1)
			atomic.AddInt64(&metrics.LLMPromptTokens, reply.promptTokens)
			atomic.AddInt64(&metrics.LLMCompletionTokens, reply.completionTokens)
		}
		return reply, err
	}
}
