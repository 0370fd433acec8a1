package telemetry

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewRegistry returns a registry with the metrics of the process and the Go runtime.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// A Check fails while a server does not answer.
type Check func(context.Context) error

// Listen answers /healthz, /readyz and /metrics until stop is called, unless address is empty.
// The process is ready while ctx is live and the checks pass.
func Listen(
	ctx context.Context, address string, metrics prometheus.Gatherer, checks map[string]Check,
) (bound string, stop func(), err error) {
	if address == "" {
		return "", func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if reason := unready(ctx, checks); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}

// unready names the failed checks without their errors, since the route has no password.
func unready(ctx context.Context, checks map[string]Check) (reason string) {
	if ctx.Err() != nil {
		return "draining"
	}
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	for server, check := range checks {
		if check(ctx) != nil {
			return server + " does not answer"
		}
	}
	return ""
}
