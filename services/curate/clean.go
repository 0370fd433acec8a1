package curate

import (
	"context"
	"fmt"
	"strings"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/pii"
	"nuruk/pipeline/shardfile"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/curate/filter"
	"nuruk/services/curate/overlap"
)

// cleaned returns the shard after a cleaning, and fills in the job's metrics.
func (s *Service) cleaned(ctx context.Context, job *worker.Job, e event.Shard, settings run.Cleaning) (event.Shard, error) {
	if settings.Idle() || e.Docs.Size == 0 {
		job.Metrics.SetStageResult(e.Docs, run.Counts{Read: e.Counts.Kept, Kept: e.Counts.Kept}, true)
		return e, nil
	}
	result, reused, err := store.Once(ctx, s.Store, keys.Clean(settings, e.Docs), func() (run.StageResult, error) {
		c, err := s.newCleaner(ctx, settings)
		if err != nil {
			return run.StageResult{}, err
		}
		data, err := s.Store.Get(ctx, e.Docs)
		if err != nil {
			return run.StageResult{}, err
		}
		result, err := s.sift(ctx, data, func(_ int64, doc shard.Document) shard.Verdict { return c.clean(doc) })
		result.Counts = result.Counts.Plus(c.counts)
		return result, err
	})
	job.Metrics.SetStageResult(e.Docs, result.Counts, reused)
	return e.With(result), err
}

// sift calls judge on each document of a shard, and stores the result.
func (s *Service) sift(ctx context.Context, data []byte, judge func(at int64, doc shard.Document) shard.Verdict) (run.StageResult, error) {
	var kept shardfile.Writer
	var drops []shard.Drop
	if err := shardfile.Each(data, func(at int64, doc shard.Document) error {
		verdict := judge(at, doc)
		if verdict.Drop.Reason == "" {
			return kept.Add(verdict.Keep)
		}
		drops = append(drops, verdict.Drop)
		return ctx.Err()
	}); err != nil {
		return run.StageResult{}, err
	}
	return artifacts.PutWritten(ctx, s.Store, &kept, drops)
}

// A cleaner applies the filters to the documents of one shard.
type cleaner struct {
	run.Cleaning
	filter filter.Filter
	finder overlap.Finder
	counts run.Counts
}

func (s *Service) newCleaner(ctx context.Context, settings run.Cleaning) (c *cleaner, err error) {
	c = &cleaner{Cleaning: settings, counts: run.Counts{Removed: map[string]int64{}, Contaminated: map[string]int64{}}}
	c.filter.Filters = settings.Filters
	if settings.Filters.BlockedURLs.Size > 0 {
		c.filter.Blocked, err = s.blockLists.get(settings.Filters.BlockedURLs, func() (filter.BlockList, error) {
			data, err := s.Store.Get(ctx, settings.Filters.BlockedURLs)
			if err != nil {
				return nil, err
			}
			return filter.ParseBlockList(string(data))
		})
	}
	if err == nil && settings.Benchmarks != nil {
		c.finder.Index, err = s.indexes.get(settings.Benchmarks, func() (*overlap.Index, error) { return s.index(ctx, settings.Benchmarks) })
	}
	return c, err
}

func (s *Service) index(ctx context.Context, benchmarks []run.Benchmark) (*overlap.Index, error) {
	index := new(overlap.Index)
	for i, benchmark := range benchmarks {
		questions, err := artifacts.GetRows[run.Question](ctx, s.Store, benchmark.Questions)
		if err != nil {
			return nil, err
		}
		index.Add(i, questions)
	}
	return index, nil
}

// clean masks last, so that a question with a number in it is still found.
func (c *cleaner) clean(doc shard.Document) shard.Verdict {
	verdict, removed := c.filter.Apply(doc)
	if verdict.Drop.Reason == "" && c.Benchmarks != nil {
		var held []string
		for _, hit := range c.finder.Find(verdict.Keep.Text) {
			name := c.Benchmarks[hit.Benchmark].Name
			held = append(held, fmt.Sprintf("%s of %s", hit.Question, name))
			verdict.Drop.Reason, verdict.Drop.Detail = "contaminated", "it holds "+strings.Join(held, ", and ")
			c.counts.Contaminated[name]++
		}
	}
	if verdict.Drop.Reason != "" {
		return verdict
	}
	if removed > 0 {
		c.counts.Removed["boilerplate"] += int64(removed)
	}
	if c.Placeholders != nil {
		verdict.Keep.Text = pii.Mask(verdict.Keep.Text, c.Placeholders, c.counts.Removed)
	}
	return verdict
}
