package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestReportsOnAKnownHistory(t *testing.T) {
	h := testbed.Start(t).History()
	require.NoError(t, h.Migrate(t.Context()))
	// Attempt 1 saves step 10 at second 100, and dies at 200. Attempt 2 dies at once. Attempt 3 starts at 460, and recovers.
	const events = `INSERT INTO event_log (id, time, type, run, data)
		SELECT toString(c1), toDateTime64(2000000000 + c1, 3), c2, 'r', concat('{"training": "t", ', c3, '}') FROM values(
		(0, 'train.submitted', '"attempt": 1, "settings": {"nodes": 2, "gpus_per_node": 5}'),
		(1, 'train.started', '"attempt": 1, "step": 0, "hosts": ["a", "b"]'),
		(100, 'checkpoint.saved', '"attempt": 1, "step": 10, "bytes": 20000000000, "seconds": 10'),
		(150, 'train.stepped', '"attempt": 1, "steps": [{"step": 10, "seconds": 100}, {"step": 11, "seconds": 77}]'),
		(200, 'train.ended', '"attempt": 1'),
		(201, 'train.submitted', '"attempt": 2, "chain": 1'), (300, 'train.ended', '"attempt": 2'),
		(301, 'train.submitted', '"attempt": 3, "chain": 1'), (460, 'train.started', '"attempt": 3, "step": 10'),
		(900, 'train.stepped', '"attempt": 3, "steps": [{"step": 11, "seconds": 400}]'),
		(999, 'checkpoint.saved', '"attempt": 3, "step": 11, "bytes": 1, "seconds": 1'), (1000, 'train.ended', '"attempt": 3'))`
	const metrics = `INSERT INTO metric_log SELECT m.1, node, m.2, 2000000000 + 30 * number, m.3 + m.4 * number, 4000000000 FROM numbers(8)
		ARRAY JOIN ['a', 'b'] AS node ARRAY JOIN [('node_infiniband_rate_bytes_per_second', '', 25e9, 0),
		('node_mountstats_nfs_operations_queue_time_seconds_total', '{operation="WRITE"}', 5., 93),
		('node_mountstats_nfs_operations_request_time_seconds_total', '{operation="WRITE"}', 7., 100),
		('node_mountstats_nfs_operations_request_time_seconds_total', '{operation="READ"}', 7., 900)] AS m`
	for _, sql := range []string{events, metrics, events, metrics} { // as if delivered twice
		require.NoError(t, h.Exec(t.Context(), sql))
	}
	for name, want := range map[string]string{
		"retries":       "automatic 1 1 2 260 1",
		"training-time": "t r 0.278 0.139 0.5",
		"checkpoint-io": "1 10 2 20 10 2 0.04 0.93 writes wait for NFS RPC slots, not for the network",
	} {
		var got strings.Builder
		require.NoError(t, Print(t.Context(), h, &got, name, "r", "TabSeparated"))
		first, _, _ := strings.Cut(got.String(), "\n")
		require.Equal(t, want, strings.ReplaceAll(first, "\t", " "), name)
	}
}

func TestFindSlowdown(t *testing.T) {
	fast := Pace{Seconds: 1, DataWait: 0.01, Forward: 0.3}
	find := func(paces ...Pace) *Slowdown {
		for i := range paces {
			paces[i].First, paces[i].Steps = int64(10*i+1), 10
		}
		return findSlowdown(paces)
	}
	for want, slow := range map[string]Pace{
		"data_wait suspected": {Seconds: 5, DataWait: 4},
		"one_node cleared":    {Seconds: 5, DataWait: 0.01, Straggling: 1.3},
		"all_nodes cleared":   {Seconds: 30, DataWait: 0.02, Straggling: 0.1},
	} {
		s := find(fast, fast, slow, slow, fast)
		require.Equal(t, []any{want, int64(21), true}, []any{s.Grew + " " + s.Storage, s.Step, s.Over})
	}
	require.Equal(t, "unmeasured", find(Pace{Seconds: 1}, Pace{Seconds: 2}).Storage)
	require.Nil(t, find(Pace{Seconds: 9}, fast, Pace{Seconds: 9}, fast, Pace{Seconds: 1.2}), "a slow start and a hiccup are none")
}
