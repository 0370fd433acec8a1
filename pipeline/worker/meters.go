package worker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"nuruk/schemas/event"
)

// meters holds the Prometheus metrics.
// They count attempts, so unlike the history they count a redelivered event twice.
type meters struct {
	attempts, documents, tokens *prometheus.CounterVec
	seconds                     *prometheus.HistogramVec
	busy, waiting               *prometheus.GaugeVec
}

func newMeters(registry prometheus.Registerer) meters {
	in := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return in.NewCounterVec(prometheus.CounterOpts{Namespace: "nuruk", Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return in.NewGaugeVec(prometheus.GaugeOpts{Namespace: "nuruk", Name: name, Help: help}, labels)
	}
	return meters{
		attempts:  counter("attempts_total", "Attempts at events, by outcome: done, failed or requeued.", "service", "outcome"),
		documents: counter("documents_total", "Documents that were read.", "service"),
		tokens:    counter("tokens_total", "Ids that were written, or trained on.", "service"),
		busy:      gauge("busy", "Events that are being handled.", "service"),
		waiting:   gauge("waiting", "Events in a queue behind the last that this process took.", "service", "event", "lane"),
		seconds: in.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "nuruk",
			Name:      "work_seconds",
			Help:      "The time that finished work took.",
			Buckets:   prometheus.ExponentialBuckets(0.01, 4, 10),
		}, []string{"service"}),
	}
}

func (m meters) finished(e event.WorkFinished) {
	m.documents.WithLabelValues(e.Service).Add(float64(e.Read))
	m.tokens.WithLabelValues(e.Service).Add(float64(e.Tokens))
	m.seconds.WithLabelValues(e.Service).Observe(e.Seconds)
}
