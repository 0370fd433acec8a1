package recovery

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/history"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/testbed"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/failure"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestRecoveryWithTheHistoryDown(t *testing.T) {
	bed := testbed.Start(t)
	down, err := history.Open("http://127.0.0.1:1")
	require.NoError(t, err)
	told := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		told <- string(body)
	}))
	defer webhook.Close()
	s := &Service{Store: bed.Store, Bus: bed.Bus, History: down, Log: bed.Log, Webhook: webhook.URL}
	policy := run.PolicyOf(recipe.DefaultRecovery())

	t.Run("a job's failure is decided once", func(t *testing.T) {
		r, events := bed.Run(run.Spec{Recovery: policy})
		bed.Serve(r, testbed.Policy(), s.Routes()...)
		first := failed(failure.GPUHardware, "n2", failure.ExcludeNode)
		first.Run = r.ID
		copied, next := first, failed(failure.Preempted, "", failure.Continue)
		copied.Log, next.Run, next.Attempt.Attempt = "so that the stream takes it again", r.ID, 2
		bed.Publish(r, first, copied, next)

		d := testbed.Next[event.RecoveryDecided](t, events)
		require.Equal(t, failure.ExcludeNode, d.Action)
		require.Contains(t, d.Lacked, "earlier exclusions and warnings")
		require.Equal(t, 2, testbed.Next[event.RecoveryDecided](t, events).Attempt)
		standing, err := runstore.Standing(bed.Store, "n2").Get(t.Context())
		require.NoError(t, err)
		require.Equal(t, d.Until, standing.Until)
		require.Len(t, told, 1)
		require.Contains(t, <-told, `"text":"nuruk `+r.ID+`, exclude_node: gpu_hardware on n2`)
	})

	t.Run("a shard is sent again, and then stopped", func(t *testing.T) {
		policy.Resends, policy.Backoff = 2, 0.001
		r, events := bed.Run(run.Spec{Recovery: policy})
		var tries atomic.Int64
		bed.Serve(r, testbed.Policy(), append(s.Routes(), worker.On("ingest", 1, func(_ context.Context, _ *worker.Job, e event.SourcePlanned) error {
			tries.Add(int64(e.File))
			return errors.New("read: input/output error")
		}))...)
		bed.Publish(r, event.SourcePlanned{Place: event.Place{Run: r.ID}, File: 1})
		var actions []failure.Action
		for len(actions) < 3 {
			if d, ok := (<-events).(*event.RecoveryDecided); ok {
				require.Equal(t, failure.Storage, d.Class)
				actions = append(actions, d.Action)
			}
		}
		require.Equal(t, []failure.Action{failure.Retry, failure.Retry, failure.Stop}, actions)
		require.EqualValues(t, 3*testbed.Policy().Attempts, tries.Load())
		require.Contains(t, <-told, `"action":"stop"`)
	})
}
