package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"

	"nuruk/infra/bus"
	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Main is the TestMain of a package whose tests call [Start]. It lets the test
// binary be the supervisor.
func Main(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != embedded.Subcommand {
		os.Exit(m.Run())
	}
	if err := embedded.Supervise(context.Background(), os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A Bed is a test's own embedded servers.
type Bed struct {
	embedded.URLs
	Home  string
	Bus   *bus.Bus
	Store *store.Store
	Log   *slog.Logger

	t *testing.T
}

// Start starts the servers, which stop with the test.
func Start(t *testing.T) *Bed {
	t.Helper()
	b := &Bed{Home: t.TempDir(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)), t: t}
	servers, err := embedded.Join(t.Context(), b.Home, embedded.URLs{})
	require.NoError(t, err)
	t.Cleanup(servers.Leave)
	b.URLs = servers.URLs
	b.Bus, err = bus.Connect(t.Context(), b.NATS, b.Log)
	require.NoError(t, err)
	t.Cleanup(b.Bus.Close)
	b.Store, err = store.Open(t.Context(), b.S3)
	require.NoError(t, err)
	return b
}

// History returns a client of the bed's ClickHouse, which has no schema yet.
func (b *Bed) History() *history.History {
	Python(b.t, python.History())
	h, err := history.Open(b.ClickHouse)
	require.NoError(b.t, err)
	b.t.Cleanup(h.Close)
	return h
}

// Run stores a spec as a run with a pool of its own, and returns its events as they come.
func (b *Bed) Run(spec run.Spec) (*runstore.Run, Events) {
	spec.Recipe, spec.Pool = "test", rand.Text()
	spec.Versions = keys.DataVersions()
	r, err := runstore.Create(b.t.Context(), b.Store, &spec)
	require.NoError(b.t, err)
	events := make(chan event.Event, 10_000)
	stop, err := b.Bus.Watch(b.t.Context(), r.Pool, time.Time{}, func(msg bus.Message) { events <- msg.Event() })
	require.NoError(b.t, err)
	b.t.Cleanup(stop)
	return r, events
}

// Policy retries at once, three attempts in all, and has a lease that no test outlasts.
func Policy() worker.Policy {
	return worker.Policy{Attempts: 3, Backoff: 5 * time.Millisecond, Lease: time.Minute}
}

// Serve runs workers for a run until the test ends or stop is called.
func (b *Bed) Serve(r *runstore.Run, policy worker.Policy, routes ...worker.Route) (stop func()) {
	pool := &worker.Pool{Name: r.Pool, Bus: b.Bus, Store: b.Store, Tracer: noop.Tracer{}, Log: b.Log, Policy: policy}
	ctx, cancel := context.WithCancel(b.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := pool.Serve(ctx, routes...); err != nil && ctx.Err() == nil {
			b.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		serving.Wait()
	}
	b.t.Cleanup(stop)
	return stop
}

// Publish publishes events to a run's pool.
func (b *Bed) Publish(r *runstore.Run, events ...event.Event) {
	for _, e := range events {
		require.NoError(b.t, b.Bus.Publish(b.t.Context(), r.Pool, e))
	}
}

// Events is a run's events, in order.
type Events <-chan event.Event

// Next waits for the next event of a type, passing over others.
func Next[E any](t *testing.T, events Events) E {
	t.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case e := <-events:
			if found, ok := any(e).(*E); ok {
				return *found
			}
			if failed, ok := e.(*event.WorkFailed); ok {
				t.Fatalf("%s failed: %s", failed.Describe(), failed.Error)
			}
		case <-deadline:
			t.Fatalf("no %T came", *new(E))
		}
	}
}
