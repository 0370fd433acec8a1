// Package monitor keeps the nodes' metrics in the history, and warns of a node that is going bad.
package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"nuruk/infra/bus"
	"nuruk/infra/clock"
	"nuruk/infra/history"
	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// mostUnwritten is how many scrapes wait while the history is down or slow. Later ones are dropped.
const mostUnwritten = 20

// Service is the monitor service.
type Service struct {
	Store     *store.Store
	Bus       *bus.Bus
	History   *history.History
	Log       *slog.Logger
	Interval  time.Duration
	Retention time.Duration
}

// Serve scrapes until ctx ends. It goes on warning while the history is down.
func (s *Service) Serve(ctx context.Context, targets []Target) {
	unwritten := make(chan []Sample, mostUnwritten)
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() { s.keep(ctx, unwritten) })
	defer close(unwritten)

	detector, silent := NewDetector(), make([]bool, len(targets))
	for tick := time.Tick(s.Interval); ; {
		samples := s.scrape(ctx, targets, silent)
		if ctx.Err() != nil {
			return
		}
		for _, warning := range detector.Observe(time.Now().UTC(), Read(samples)) {
			s.Log.Warn(warning.Node + " may be failing: " + strings.Join(warning.Signals, ", "))
			if err := s.warn(ctx, warning); err != nil {
				s.Log.Warn("the warning was not passed on", "error", err)
			}
		}
		select {
		case unwritten <- samples:
		default:
			s.Log.Warn("a scrape is left out of the history, which is down or too slow")
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

// scrape reads every target, and logs once when one stops answering.
// It adds the metric up for each, as Prometheus does.
func (s *Service) scrape(ctx context.Context, targets []Target, silent []bool) []Sample {
	limited, cancel := context.WithTimeout(ctx, min(max(s.Interval*9/10, time.Second), 10*time.Second))
	defer cancel()
	pages := make([][]Sample, len(targets))
	var scrapes sync.WaitGroup
	for i, target := range targets {
		scrapes.Go(func() {
			page, err := target.scrape(limited)
			up := Sample{Metric: "up", Node: target.Node, Labels: `{port="` + target.URL.Port() + `"}`, Time: time.Now()}
			if err == nil {
				up.Value = 1
			} else if !silent[i] && ctx.Err() == nil {
				s.Log.Warn("cannot scrape "+target.Node, "error", err)
			}
			pages[i], silent[i] = append(page, up), err != nil
		})
	}
	scrapes.Wait()
	return slices.Concat(pages...)
}

// keep writes each scrape to the history, and retries until it succeeds. After ctx ends, it tries once more.
func (s *Service) keep(ctx context.Context, unwritten <-chan []Sample) {
	down := false
	for samples := range unwritten {
		for {
			limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
			err := s.write(limited, samples)
			cancel()
			if err != nil && !down {
				s.Log.Warn("cannot write metrics", "error", err)
			}
			down = err != nil
			if !down {
				break
			}
			if !clock.Sleep(ctx, s.Interval) {
				return
			}
		}
	}
}

func (s *Service) write(ctx context.Context, samples []Sample) error {
	expires := time.Now().Add(s.Retention)
	for i := range samples {
		samples[i].Expires = expires
	}
	if err := s.History.Migrate(ctx); err != nil {
		return err
	}
	return history.Insert(ctx, s.History, "metric_log", samples)
}

// warn leaves the time in the store, where train-launch looks for it.
func (s *Service) warn(ctx context.Context, warning run.Warning) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	warned, err := runstore.Warned(s.Store).Get(ctx)
	if err == nil {
		times := *cmp.Or(warned, &map[string]time.Time{})
		times[warning.Node] = warning.Time
		err = runstore.Warned(s.Store).Put(ctx, times)
	}
	return cmp.Or(s.Bus.Publish(ctx, event.SharedPool, event.NodeWarned{Warning: warning}), err)
}
