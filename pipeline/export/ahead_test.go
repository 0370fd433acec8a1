package export_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/export"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/artifact"
	"nuruk/schemas/megatron"
	"nuruk/schemas/run"
)

func TestAHeadStartIsUsedOnlyIfItGuessedRight(t *testing.T) {
	bed := testbed.Start(t)
	var pieces []run.Piece
	for _, letter := range "abc" {
		ids := megatron.Dataset{Index: megatron.Index{Type: megatron.Uint16}}
		ids.Add(bytes.Repeat([]byte{byte(letter)}, 100_000))
		piece, err := artifacts.PutPiece(t.Context(), bed.Store, &ids)
		require.NoError(t, err)
		pieces = append(pieces, piece)
	}
	for want, final := range map[string][]run.Piece{"ab": pieces[:2], "cb": {pieces[2], pieces[1]}} {
		dir := t.TempDir()
		r, _ := bed.Run(run.Spec{
			Tokenizer: run.Tokenizer{File: artifact.Blob{Size: 1}},
			Corpora:   []run.Corpus{{Name: "a", Files: []run.File{{Size: 1e9}}}},
		})
		require.NoError(t, r.Shards(&r.Corpora[0]).At(run.Cursor{}).Put(t.Context(), run.PackedShard{Split: run.Split{Train: pieces[0]}}))
		ahead := export.Begin(t.Context(), bed.Store, dir, r)
		var draft os.FileInfo
		require.Eventually(t, func() bool {
			if paths, _ := filepath.Glob(dir + "/.nuruk-draft-*"); len(paths) > 0 {
				draft, _ = os.Stat(paths[0])
			}
			return draft != nil
		}, time.Minute, time.Millisecond)
		require.NoError(t, os.WriteFile(dir+"/.nuruk-draft-killed", []byte("x"), 0o600))

		listing, err := artifacts.PutListing(t.Context(), bed.Store, run.Listing{Shards: []run.PackedShard{{Split: run.Split{Train: final[0]}}, {Split: run.Split{Train: final[1]}}}})
		require.NoError(t, err)
		results := &runstore.Results{Spec: r.Spec, Blend: []run.Part{{Corpus: "a", Share: 1, Tokens: 1, Listing: listing}}}
		out, err := export.OpenOut(dir, r.Spec, "")
		require.NoError(t, err)
		require.NoError(t, out.Write(t.Context(), bed.Store, results, ahead))
		out.Close()
		ahead.Discard()

		bin, err := os.ReadFile(dir + "/dataset/a/00000.bin")
		require.NoError(t, err)
		require.Equal(t, []any{200_000, want}, []any{len(bin), string(slices.Compact(bin))})
		info, _ := os.Stat(dir + "/dataset/a/00000.bin")
		require.Equal(t, want == "ab", os.SameFile(draft, info))
		left, _ := filepath.Glob(dir + "/.nuruk-draft-*")
		require.Empty(t, left)
		files, _ := export.Files(t.Context(), bed.Store, results, "")
		wrong, err := export.Check(dir, files)
		require.NoError(t, err)
		require.Empty(t, wrong)
	}
}
