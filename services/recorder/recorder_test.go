package recorder_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/recorder"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTheHistoryCatchesUpAndCountsEachThingOnce(t *testing.T) {
	bed := testbed.Start(t)
	r, _ := bed.Run(run.Spec{})
	const awkward = `it's "quoted"; DROP TABLE event_log -- 한글 \ ?`
	work := event.Work{Place: event.Place{Run: r.ID, Corpus: "웹", Shard: "00000-00000"}, Service: "score"}
	scores, err := artifacts.PutRows(t.Context(), bed.Store, []shard.Score{{Ref: shard.Ref{Record: 1}, Score: new(0.0)}, {Ref: shard.Ref{Record: 2}}})
	require.NoError(t, err)
	bed.Publish(r,
		event.WorkFinished{Work: work, Metrics: event.Metrics{Read: 5, Reused: true}},
		event.WorkFinished{Work: work, Metrics: event.Metrics{Read: 5}},
		event.WorkRetried{Work: work, Error: "first"},
		event.WorkFailed{Work: work, Error: awkward},
		event.ShardScored{Place: work.Place, Scores: scores},
	)
	conn, err := nats.Connect(bed.NATS)
	require.NoError(t, err)
	defer conn.Close()
	js, err := conn.JetStream()
	require.NoError(t, err)
	for range 2 { // with no headers, so the stream keeps both
		_, err = js.Publish("nuruk.other.thing.shared", []byte("not JSON"))
		require.NoError(t, err)
	}

	for i := range 20 {
		bed.Publish(r, event.ShardScored{Place: event.Place{Run: r.ID, Corpus: "more", Shard: fmt.Sprint(i)}, Scores: scores})
	}
	var scoreInserts atomic.Int64
	bed.ClickHouse = testbed.Intercept(t, bed.ClickHouse, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Query().Get("query"), "INSERT INTO score_log") {
			scoreInserts.Add(1)
		}
		return false
	})
	service := &recorder.Service{Bus: bed.Bus, Store: bed.Store, History: bed.History(), Log: bed.Log}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { service.Serve(ctx) })
	require.NoError(t, service.CatchUp(ctx))
	require.EqualValues(t, 1, scoreInserts.Load(), "a batch has one insert of scores")

	for sql, want := range map[string]string{
		"SELECT count() FROM events":                                               "26\n",
		"SELECT data FROM events WHERE type = 'other.thing'":                       "not JSON\n",
		"SELECT corpus, sum(read), max(reused) FROM stage_metrics GROUP BY corpus": "웹\t5\t0\n",
		"SELECT error, final FROM failures ORDER BY final":                         "first\t0\n" + awkward + "\t1\n",
		"SELECT record, score FROM scores WHERE corpus = '웹' ORDER BY record":      "1\t0\n2\t\\N\n",
	} {
		var got strings.Builder
		require.NoError(t, service.History.Print(ctx, &got, sql, "TabSeparatedRaw"))
		require.Equal(t, want, got.String(), sql)
	}
	for _, sql := range []string{"TRUNCATE TABLE event_log", "SELECT 1; DROP VIEW events", "SET readonly = 0"} {
		require.ErrorContains(t, service.History.Print(ctx, new(strings.Builder), sql, "TabSeparated"), "readonly", sql)
	}
}
