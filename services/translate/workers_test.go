package translate

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/asking"
	"nuruk/pipeline/stage"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTwoWorkersWithDifferentRepliesLeaveOneResult(t *testing.T) {
	const documents = 6
	var calls atomic.Int64
	bothAsked := make(chan struct{})
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		call := calls.Add(1)
		if call == 2*documents {
			close(bothAsked)
		}
		select {
		case <-bothAsked:
		case <-chat.Done:
		}
		return testbed.Answer{Content: fmt.Sprintf("<translated>이것은 %c 수업이다.</translated>", '가'+call)}
	})
	bed := testbed.Start(t)
	minute := recipe.Duration(time.Minute)
	settings := run.Asking{MaxFailed: 1, LLM: run.LLM{Endpoints: []string{server.Endpoint}, Concurrency: 16, Timeout: minute, Wait: minute}}
	// A worker has a pool and a store client of its own, so that each gets the shard and neither waits for the other.
	worker := func() (send func(documents int) (translated func() []shard.Document)) {
		r, events := bed.Run(run.Spec{Corpora: []run.Corpus{{Name: "ko", Stages: []run.Stage{{Name: "translate", Version: 1, Asking: &settings, Settings: run.SettingsOf(translator{To: "ko", PassageSize: 3000})}}}}})
		s, err := store.Open(t.Context(), bed.S3)
		require.NoError(t, err)
		fleet := &asking.Fleet{Store: s, Log: bed.Log}
		t.Cleanup(fleet.Close)
		bed.Serve(r, testbed.Policy(), (&stage.Runner{Kinds: stage.Kinds{Kind()}, Store: s, Fleet: fleet}).Routes()...)
		return func(n int) func() []shard.Document {
			var docs []shard.Document
			for i := range n {
				docs = append(docs, shard.Document{Text: fmt.Sprintf("This is lesson %c.", 'A'+i)})
			}
			blob, err := artifacts.PutRows(t.Context(), s, docs)
			require.NoError(t, err)
			bed.Publish(r, event.Shard{
				Place: event.Place{Run: r.ID, Corpus: "ko"}, Route: []run.StageName{"translate", run.StageTokenize},
				Origin: event.Origin{Text: "one shard"}, Docs: blob,
			})
			return func() []shard.Document {
				testbed.Next[event.Shard](t, events) // the one above
				docs, err := artifacts.GetRows[shard.Document](t.Context(), s, testbed.Next[event.Shard](t, events).Docs)
				require.NoError(t, err)
				return docs
			}
		}
	}

	one, other := worker()(documents), worker()(documents)
	first := one()
	require.Len(t, first, documents)
	require.Equal(t, first, other())
	require.Equal(t, first, worker()(documents + 1)()[:documents], "a wider select finds the replies that counted")
	require.EqualValues(t, 2*documents+1, calls.Load())
}
