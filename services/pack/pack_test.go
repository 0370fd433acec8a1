package pack_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/event"
	"nuruk/schemas/megatron"
	"nuruk/schemas/run"
	"nuruk/services/pack"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// packed sends shards of distinct documents to two copies of the service, each
// event twice and in a seeded order. files gives each shard's number of documents.
func packed(t *testing.T, bed *testbed.Bed, seed uint64, validation float64, files ...[]int) run.Packed {
	r, events := bed.Run(run.Spec{Corpora: []run.Corpus{{Name: "웹", Files: make([]run.File, len(files))}}, Validation: validation})
	for range 2 {
		defer bed.Serve(r, testbed.Policy(), (&pack.Service{Store: bed.Store}).Routes()...)()
	}
	place := event.Place{Run: r.ID, Corpus: "웹"}
	sends := []func(){func() { bed.Publish(r, event.CorpusAwaited{Place: place}) }}
	var id uint32
	for file, shards := range files {
		for n, documents := range shards {
			ids := megatron.Dataset{Index: megatron.Index{Type: megatron.Uint16}}
			for range documents {
				id++
				ids.AddIDs([]uint32{id, 0})
			}
			e := event.Shard{Place: place, Route: []run.StageName{run.StagePack}, Counts: run.Counts{Read: int64(documents), Kept: int64(documents)}}
			var err error
			e.At = run.Cursor{File: file, Shard: n}
			e.Tokens, err = artifacts.PutPiece(t.Context(), bed.Store, &ids)
			require.NoError(t, err)
			again := e
			again.Origin.Text = "another body, which the bus does not drop as a copy"
			sends = append(sends, func() { bed.Publish(r, e) }, func() { bed.Publish(r, again) })
		}
		sends = append(sends, func() {
			require.NoError(t, r.ShardCount("웹", file).Put(t.Context(), len(shards)))
		})
	}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(sends)) {
		sends[i]()
	}
	result := testbed.Next[event.CorpusPacked](t, events).Packed
	require.Equal(t, r.ID, result.BuiltBy.Run)
	result.BuiltBy.Run = ""
	return result
}

func TestOrderAndCopiesChangeNothing(t *testing.T) {
	bed := testbed.Start(t)
	files := [][]int{{300, 200, 0}, {}, {100, 400}}
	first := packed(t, bed, 0, 0.1, files...)
	require.Equal(t, []int64{1000, 1000, 2000}, []int64{first.Read, first.Kept, first.Tokens})
	require.InDelta(t, 200, first.ValidationTokens, 60)
	for seed := range uint64(4) {
		require.Equal(t, first, packed(t, bed, seed+1, 0.1, files...))
	}
}

func TestASmallCorpusHoldsOutOneDocumentButNeverAll(t *testing.T) {
	bed := testbed.Start(t)
	for _, share := range []float64{1e-9, 1 - 1e-9} {
		require.EqualValues(t, 2, packed(t, bed, 0, share, []int{0, 3, 2}).ValidationTokens)
		require.EqualValues(t, 2, packed(t, bed, 0, share, []int{1}, []int{1}).ValidationTokens)
		require.Zero(t, packed(t, bed, 0, share, []int{1}).ValidationTokens)
	}
	require.Zero(t, packed(t, bed, 0, 0, []int{5}).ValidationTokens)
}

func TestBlend(t *testing.T) {
	corpora := map[string]run.Packed{"a": {Tokens: 110, ValidationTokens: 10}, "b": {Tokens: 300}, "empty": {}}
	spec := &run.Spec{Corpora: []run.Corpus{{Name: "a"}, {Name: "empty"}, {Name: "b"}}}
	parts, err := spec.Blend(corpora)
	require.NoError(t, err)
	require.Equal(t, []run.Part{{Corpus: "a", Share: 0.25, Tokens: 100}, {Corpus: "b", Share: 0.75, Tokens: 300}}, parts)

	spec.Corpora[0].Weight, spec.Corpora[1].Weight, spec.Corpora[2].Weight = 5, 90, 5
	spec.Train = &run.Train{Training: run.Training{Steps: 6, GlobalBatch: 10, SeqLen: 10}}
	parts, err = spec.Blend(corpora)
	require.NoError(t, err)
	require.Equal(t, []run.Part{{Corpus: "a", Share: 0.5, Tokens: 100, Repeats: 3}, {Corpus: "b", Share: 0.5, Tokens: 300, Repeats: 1}}, parts)

	_, err = spec.Blend(nil)
	require.ErrorContains(t, err, "every corpus is empty")
}

func TestACorpusIsGatheredAStretchAtATime(t *testing.T) {
	bed := testbed.Start(t)
	r, events := bed.Run(run.Spec{Corpora: []run.Corpus{{Name: "웹", Files: make([]run.File, 2)}}})
	for file, shards := range []int{1100, 5} {
		for n := range shards {
			require.NoError(t, r.Shards(&r.Corpora[0]).At(run.Cursor{File: file, Shard: n}).Put(t.Context(), run.PackedShard{Counts: run.Counts{Read: 1}}))
		}
		require.NoError(t, r.ShardCount("웹", file).Put(t.Context(), shards))
	}
	bed.Serve(r, testbed.Policy(), (&pack.Service{Store: bed.Store}).Routes()...)
	bed.Publish(r, event.CorpusAwaited{Place: event.Place{Run: r.ID, Corpus: "웹"}})
	require.Zero(t, testbed.Next[event.CorpusAwaited](t, events).From)
	require.Equal(t, run.Cursor{Shard: 1000}, testbed.Next[event.CorpusAwaited](t, events).From)
	require.EqualValues(t, 1105, testbed.Next[event.CorpusPacked](t, events).Read)
}
