package monitor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// scrapesPerQuery keeps an answer for a large fleet to some tens of megabytes.
const scrapesPerQuery = 60

// A Backfill is a stretch of a Prometheus's past.
type Backfill struct {
	URL      string
	From, To time.Time
	// NodeLabel has a series' node, with or without a port.
	NodeLabel string
}

// selector asks for what the detector and the reports read. NFS has series for dozens of other operations.
func selector() string {
	names := append(slices.Sorted(maps.Keys(sourceTable())), "node_mountstats_nfs_operations_queue_time_seconds_total",
		"node_infiniband_rate_bytes_per_second", "node_network_speed_bytes")
	return fmt.Sprintf(`{__name__=~%q, operation=~"|GETATTR|WRITE"}`, strings.Join(names, "|"))
}

// Backfill copies past metrics to the history, and returns how many, with the warnings that they would have given.
func (s *Service) Backfill(ctx context.Context, b Backfill) (copied int, warnings []run.Warning, err error) {
	client, err := api.NewClient(api.Config{Address: b.URL})
	if err != nil {
		return 0, nil, err
	}
	detector, span := NewDetector(), scrapesPerQuery*s.Interval
	for from := b.From.Truncate(s.Interval); from.Before(b.To); from = from.Add(span) {
		// A range of raw samples has their own times, which a range query would round.
		value, _, _, err := prometheus.NewAPI(client).
			Query(ctx, fmt.Sprintf("%s[%s]", selector(), model.Duration(span)), from.Add(span))
		if err != nil {
			return copied, warnings, fmt.Errorf("ask Prometheus for the metrics from %s: %w", from.Format(time.RFC3339), err)
		}
		matrix, _ := value.(model.Matrix)
		scrapes := b.scrapes(matrix, from, s.Interval)
		samples := slices.Concat(scrapes...)
		if err := s.write(ctx, samples); err != nil {
			return copied, warnings, err
		}
		copied += len(samples)
		for i, scrape := range scrapes {
			for _, warning := range detector.Observe(from.Add(time.Duration(i+1)*s.Interval).UTC(), Read(scrape)) {
				if err := s.Bus.Publish(ctx, event.SharedPool, event.NodeWarned{Warning: warning, Backfilled: true}); err != nil {
					return copied, warnings, err
				}
				warnings = append(warnings, warning)
			}
		}
	}
	return copied, warnings, nil
}

// scrapes takes each series' first sample in each interval after from.
func (b Backfill) scrapes(matrix model.Matrix, from time.Time, interval time.Duration) [][]Sample {
	scrapes := make([][]Sample, scrapesPerQuery)
	for _, series := range matrix {
		sample := Sample{
			Metric: string(series.Metric[model.MetricNameLabel]),
			Node:   nodeName(string(series.Metric[model.LabelName(b.NodeLabel)])),
		}
		sample.Labels = labels(series.Metric)
		last := -1
		for _, point := range series.Values {
			sample.Time, sample.Value = point.Timestamp.Time(), float64(point.Value)
			i := int((sample.Time.Sub(from) - 1) / interval)
			if sample.Node != "" && sample.Time.After(from) && i > last && i < len(scrapes) && !sample.Time.Before(b.From) &&
				!sample.Time.After(b.To) {
				scrapes[i], last = append(scrapes[i], sample), i
			}
		}
	}
	return scrapes
}
