package export_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/export"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/artifact"
	"nuruk/schemas/megatron"
	"nuruk/schemas/run"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func read(t *testing.T, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

func TestShardsAreJoinedIntoFilesWithTheirPartOfTheWeight(t *testing.T) {
	s := testbed.Start(t).Store
	var listing run.Listing
	for i, length := range []int{3, 3, 2} {
		ids := megatron.Dataset{Index: megatron.Index{Type: megatron.Uint16}}
		ids.AddIDs(slices.Repeat([]uint32{uint32(i)}, length))
		piece, err := artifacts.PutPiece(t.Context(), s, &ids)
		require.NoError(t, err)
		listing.Shards = append(listing.Shards, run.PackedShard{Split: run.Split{Train: piece}})
	}
	blob, err := artifacts.PutListing(t.Context(), s, listing)
	require.NoError(t, err)
	files, _, err := export.Dataset(t.Context(), s, []run.Part{{Corpus: "웹", Share: 0.4, Tokens: 8, Listing: blob}}, 12)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, export.Sync(dir, files))

	require.Equal(t, "0.3 웹/00000\n0.1 웹/00001\n", string(read(t, dir, "blend.txt")))
	require.Equal(t, []byte{0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0}, read(t, dir, "웹/00000.bin"))
	index, err := megatron.ParseIndex(read(t, dir, "웹/00000.idx"))
	require.NoError(t, err)
	require.Equal(t, megatron.Index{Type: megatron.Uint16, Lengths: []int32{3, 3}}, index)
}

func TestSyncTouchesOnlyItsOwnFiles(t *testing.T) {
	dir, writes := t.TempDir(), 0
	file := func(path, content string) export.File {
		return export.File{Path: path, Key: artifact.Key(content), Write: func(w io.Writer) error {
			writes++
			_, err := io.WriteString(w, content)
			return err
		}}
	}
	require.NoError(t, export.Sync(dir, []export.File{file("a/same", "1"), file("a/edited", "2"), file("b/gone", "3")}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a/mine"), []byte("mine"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a/edited"), []byte("by hand"), 0o600))

	writes = 0
	require.NoError(t, export.Sync(dir, []export.File{file("a/same", "1"), file("a/edited", "2")}))
	require.Equal(t, 1, writes)
	require.Equal(t, "2", string(read(t, dir, "a/edited")))
	require.FileExists(t, filepath.Join(dir, "a/mine"))
	require.NoDirExists(t, filepath.Join(dir, "b"))
}

func TestAnOutFolderIsRefusedOnlyForWhatIsInTheWay(t *testing.T) {
	spec := &run.Spec{Corpora: []run.Corpus{{Name: "web"}}, Train: &run.Train{}}
	for path, refused := range map[string]bool{
		"summary.json": true, "dataset-card.md": true, "dataset/blend.txt": true, "dropped/web.jsonl": true, "dataset/web": true,
		"dataset/web/00007.bin": true, "dataset/web/validation/00000.idx": true, "model/model-00001-of-00002.safetensors": true, "model": true,
		"notes.txt": false, "dataset/web/notes.txt": false, "dropped/other.jsonl": false, "model/README.md": false,
	} {
		dir := t.TempDir()
		require.NoError(t, disk.WriteBytes(filepath.Join(dir, path), []byte("mine")))
		out, err := export.OpenOut(dir, spec, "")
		require.Equal(t, refused, err != nil, "%s: %v", path, err)
		if err == nil {
			out.Close()
		}
	}
}
