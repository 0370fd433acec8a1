package asking

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/llm"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/event"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestAReplyIsRecalledBeforeAndAfterItIsSaved(t *testing.T) {
	bed, want := testbed.Start(t), llm.Reply{Text: "답", Finish: llm.Stop}
	open := func() *replies { return newReplies(newIndex(bed.Store, "score"), event.Origin{Text: "shard"}) }
	recall := func(r *replies) {
		got, err := r.recall(t.Context(), "key", false, func() (llm.Reply, error) { return llm.Reply{Text: "asked again"}, nil })
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	first, later := open(), open()
	first.add("key", want)
	recall(first)
	require.NoError(t, first.save(t.Context()))
	recall(first)
	require.NoError(t, later.load(t.Context()))
	recall(later)
}
