package worker_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/runstore"
	"nuruk/pipeline/testbed"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func work(r *runstore.Run) event.Event { return event.RecipeSubmitted{Place: event.Place{Run: r.ID}} }

// route calls handle with the number of the call, and reports metrics if it succeeds.
func route(workers int, calls *atomic.Int64, handle func(ctx context.Context, call int64) error) worker.Route {
	return worker.On("test", workers, func(ctx context.Context, job *worker.Job, _ event.RecipeSubmitted) error {
		err := handle(ctx, calls.Add(1))
		if err != nil {
			return err
		}
		return job.Report(ctx)
	})
}

func TestTheErrorDecidesTheOutcome(t *testing.T) {
	bed := testbed.Start(t)
	broken := errors.New("broken")
	start := func(policy worker.Policy, handle func(call int64) error) (testbed.Events, *atomic.Int64) {
		r, events := bed.Run(run.Spec{})
		calls := new(atomic.Int64)
		bed.Serve(r, policy, route(1, calls, func(_ context.Context, call int64) error { return handle(call) }))
		bed.Publish(r, work(r))
		return events, calls
	}
	failFirst := func(n int64, err error) func(int64) error {
		return func(call int64) error {
			if call <= n {
				return err
			}
			return nil
		}
	}

	t.Run("a fault that passes is retried", func(t *testing.T) {
		events, _ := start(testbed.Policy(), failFirst(2, broken))
		require.Equal(t, "broken", testbed.Next[event.WorkRetried](t, events).Error)
		require.Equal(t, 3, testbed.Next[event.WorkFinished](t, events).Attempt)
	})
	t.Run("a fault that stays is reported after the last attempt", func(t *testing.T) {
		events, calls := start(testbed.Policy(), failFirst(99, broken))
		failed := testbed.Next[event.WorkFailed](t, events)
		require.Equal(t, []any{"broken", 3, false, int64(3)}, []any{failed.Error, failed.Attempt, failed.Permanent, calls.Load()})
	})
	t.Run("a permanent fault is reported at once", func(t *testing.T) {
		events, calls := start(testbed.Policy(), failFirst(99, worker.Permanent(broken)))
		require.True(t, testbed.Next[event.WorkFailed](t, events).Permanent)
		require.EqualValues(t, 1, calls.Load())
	})
	t.Run("continuing spends no attempt", func(t *testing.T) {
		events, _ := start(testbed.Policy(), failFirst(5, worker.ErrContinue))
		require.Equal(t, 1, testbed.Next[event.WorkFinished](t, events).Attempt)
	})
	t.Run("a panic is a failure", func(t *testing.T) {
		events, _ := start(testbed.Policy(), func(int64) error { panic("out of range") })
		require.Contains(t, testbed.Next[event.WorkFailed](t, events).Error, "panic: out of range")
	})
}

func TestHeartbeatsKeepLongWork(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{})
	conn, err := nats.Connect(bed.NATS)
	require.NoError(t, err)
	defer conn.Close()
	beats, err := conn.SubscribeSync("$JS.ACK.>")
	require.NoError(t, err)
	require.NoError(t, conn.Flush())

	policy := testbed.Policy()
	policy.Lease = 2 * time.Second
	var calls atomic.Int64
	bed.Serve(r, policy, route(2, &calls, func(ctx context.Context, _ int64) error {
		for range 6 { // a lease and a half
			if _, err := beats.NextMsgWithContext(ctx); err != nil {
				return err
			}
		}
		return nil
	}))
	bed.Publish(r, work(r))
	require.Equal(t, 1, testbed.Next[event.WorkFinished](t, events).Attempt)
	require.EqualValues(t, 1, calls.Load())
}

func TestWorkThatKillsEveryWorkerSurfaces(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{})
	bed.Publish(r, work(r))
	queue, err := bed.Bus.Queue(t.Context(), r.Pool, "test", work(r).Type(), 50*time.Millisecond)
	require.NoError(t, err)
	for range testbed.Policy().Attempts { // each takes it and is never heard from again
		taken, err := queue.Take(t.Context(), 1, time.Minute)
		require.NoError(t, err)
		require.Len(t, taken, 1)
	}

	policy := testbed.Policy()
	policy.Lease = time.Second
	var calls atomic.Int64
	bed.Serve(r, policy, route(1, &calls, func(context.Context, int64) error { return nil }))
	require.Contains(t, testbed.Next[event.WorkFailed](t, events).Error, "no worker finished it in 3 attempts")
	require.Zero(t, calls.Load())
}

func TestAStoppedWorkerHandsItsWorkOn(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{})
	working := make(chan struct{})
	stop := bed.Serve(r, testbed.Policy(), route(1, new(atomic.Int64), func(ctx context.Context, _ int64) error {
		close(working)
		<-ctx.Done()
		return ctx.Err()
	}))
	bed.Publish(r, work(r))
	<-working
	stop()
	bed.Serve(r, testbed.Policy(), route(1, new(atomic.Int64), func(context.Context, int64) error { return nil }))
	require.Equal(t, 1, testbed.Next[event.WorkFinished](t, events).Attempt, "stopping spends no attempt")
}

func TestTheEndOfARunStopsItsWork(t *testing.T) {
	bed := testbed.Start(t)
	r, _ := bed.Run(run.Spec{})
	policy := testbed.Policy()
	policy.Lease = time.Second
	cause := make(chan error, 1)
	bed.Serve(r, policy, route(1, new(atomic.Int64), func(ctx context.Context, _ int64) error {
		if err := r.Outcome().Put(t.Context(), run.Outcome{State: run.Failed}); err != nil {
			return err
		}
		<-ctx.Done()
		cause <- context.Cause(ctx)
		return ctx.Err()
	}))
	bed.Publish(r, work(r))
	require.EqualError(t, <-cause, "the run has ended")
}

func TestEventsFromOtherPublishers(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{})
	bed.Serve(r, testbed.Policy(), route(1, new(atomic.Int64), func(context.Context, int64) error { return nil }))
	conn, err := nats.Connect(bed.NATS)
	require.NoError(t, err)
	defer conn.Close()
	msg := &nats.Msg{Subject: work(r).Type().Subject(r.Pool), Data: []byte(`{"run": "test-1", "added_later": true}`)}

	require.NoError(t, conn.PublishMsg(msg))
	require.NotEmpty(t, testbed.Next[event.WorkFinished](t, events).EventID, "headers are optional")

	msg.Header = nats.Header{"ce-type": {"nuruk.recipe.submitted.v2"}}
	require.NoError(t, conn.PublishMsg(msg))
	require.Contains(t, testbed.Next[event.WorkFailed](t, events).Error, "has version 2")
}

func TestAHandlerThatYieldsLetsTheNextEventIn(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{})
	meeting := make(chan struct{})
	bed.Serve(r, testbed.Policy(), worker.On("test", 1, func(ctx context.Context, job *worker.Job, _ event.RecipeSubmitted) error {
		job.Yield()
		select {
		case meeting <- struct{}{}:
		case <-meeting:
			return job.Report(ctx)
		case <-ctx.Done():
		}
		return nil
	}))
	bed.Publish(r, work(r), event.RecipeSubmitted{Place: event.Place{Run: r.ID, Shard: "another"}})
	require.Equal(t, 1, testbed.Next[event.WorkFinished](t, events).Attempt)
}

func TestAWorkerWhoseQueueIsRemovedMakesItAgain(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{})
	bed.Serve(r, testbed.Policy(), route(1, new(atomic.Int64), func(context.Context, int64) error { return nil }))
	bed.Publish(r, work(r))
	testbed.Next[event.WorkFinished](t, events)
	require.NoError(t, bed.Bus.RetireAbandoned(t.Context())) // a test's pool answers no roll call
	bed.Publish(r, event.RecipeSubmitted{Place: event.Place{Run: r.ID, Shard: "later"}})
	for testbed.Next[event.WorkFinished](t, events).Shard != "later" {
		continue
	}
}
