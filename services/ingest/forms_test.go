package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

// sift reads a path as workers would, in slices of that size.
func sift(t *testing.T, path string, reading run.Reading, sliceSize int64) (sifted shard.Partition, err error) {
	files, _, err := List(t.Context(), path, "")
	for _, file := range slice(files, sliceSize) {
		if err == nil {
			err = Read(t.Context(), file, format.Options{Reading: reading}, func(record format.Record) error {
				sifted.Add(Judge(record, reading))
				return nil
			})
		}
	}
	return sifted, err
}

const unsliced = 1 << 40

func textsOf(sifted shard.Partition) (texts []string) {
	for _, doc := range sifted.Kept {
		texts = append(texts, doc.Text)
	}
	return texts
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	texts, dir := testbed.Forms(t)
	forms, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, form := range forms {
		t.Run(form.Name(), func(t *testing.T) {
			for _, sliceSize := range []int64{unsliced, 1000, 97} {
				sifted, err := sift(t, filepath.Join(dir, form.Name()), run.Reading{}, sliceSize)
				require.NoError(t, err)
				require.Equal(t, texts, textsOf(sifted), "in slices of %d", sliceSize)
				for _, drop := range sifted.Drops {
					require.Equal(t, shard.NotData, drop.Reason)
				}
			}
		})
	}
}

func TestACutIsNeverSilent(t *testing.T) {
	texts, dir := testbed.Forms(t)
	for _, name := range []string{
		"gzip/a.jsonl", "zstd/a.zst", "xz/a.jsonl.xz", "bzip2/a.jsonl.bz2", "zip/a.zip", "tar/a.tar", "nested/a.tgz", "parquet/a.bin",
		"arrow/data-00000.arrow", "arrow-file/a.feather", "json-array/a.json", "aihub-web/a.json", "stackexchange/Posts.xml", "aihub-download/download.tar",
	} {
		whole, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), filepath.Base(name))
		for size := len(whole) &^ 7; size > 16; size -= 8 * (1 + len(whole)/4000) {
			if strings.HasPrefix(name, "gzip") && strings.HasPrefix(string(whole[size:]), "\x1f\x8b") {
				continue // whole members are a whole file
			}
			require.NoError(t, os.WriteFile(path, whole[:size], 0o600))
			if sifted, err := sift(t, path, run.Reading{}, unsliced); err == nil {
				require.Len(t, sifted.Kept, len(texts), "%s cut to %d of %d bytes", name, size, len(whole))
			} else {
				require.ErrorContains(t, err, filepath.Base(name))
			}
		}
	}
}

func TestAMissingPartIsNamed(t *testing.T) {
	texts, dir := testbed.Forms(t)
	for _, name := range []string{"a.zip", "a.zip.part0"} {
		sifted, err := sift(t, filepath.Join(dir, "parts", name), run.Reading{}, unsliced)
		require.NoError(t, err)
		require.Equal(t, texts, textsOf(sifted))
	}
	parts, err := filepath.Glob(filepath.Join(dir, "parts", "*"))
	require.NoError(t, err)
	for _, part := range parts {
		require.NoError(t, os.Rename(part, filepath.Join(dir, "aside")))
		_, err := sift(t, filepath.Join(dir, "parts"), run.Reading{}, unsliced)
		require.Regexp(t, filepath.Base(part)+` is missing|a\.zip: .*last part, missing`, err)
		require.NoError(t, os.Rename(filepath.Join(dir, "aside"), part))
	}
}

func TestRealContainers(t *testing.T) {
	open := func(name string, metadata ...string) []shard.Document {
		sifted, err := sift(t, testbed.Shared(t, "containers", name), run.Reading{Metadata: metadata}, unsliced)
		require.NoError(t, err)
		require.Empty(t, sifted.Drops)
		return sifted.Kept
	}
	wiki := strings.Join(append(testbed.Texts(t, testbed.Shared(t, "corpus", "en-wiki.jsonl.gz"), "text"),
		testbed.Texts(t, testbed.Shared(t, "corpus", "ko-wiki.jsonl.gz"), "text")...), "")
	for name, rows := range map[string]int{"fineweb-edu-columns.parquet": 100, "korean-webtext-edu-columns.arrow": 100} {
		docs := open(name, "url", "score")
		require.Len(t, docs, rows)
		for _, doc := range docs {
			require.True(t, strings.Contains(wiki, doc.Text), "%s", doc.Ref) //nolint:testifylint // a failure would print all of Wikipedia
			require.Len(t, doc.Metadata, 2)
		}
	}

	wet, page := open("commoncrawl-whirlwind.warc.wet.gz", "url"), open("commoncrawl-whirlwind.warc.gz")
	require.Equal(t, []int{1, 1, 4456}, []int{len(wet), len(page), len(wet[0].Text)})
	require.JSONEq(t, `"https://an.wikipedia.org/wiki/Escopete"`, string(wet[0].Metadata["url"]))
	require.Contains(t, page[0].Text, "Escopete ye un municipio")
	require.NotContains(t, page[0].Text, "Creyar cuenta", "the menus are left out")

	threads := open("stackexchange-coffee-Posts.xml.gz")
	require.Len(t, threads, 225)
	require.Equal(t, "1", threads[0].ID)
	require.True(t, strings.HasPrefix(threads[0].Text, "How should I store whole bean coffee?\n\nI just got a pound"))
	require.Greater(t, len(threads[0].Text), 1000, "its answers follow")
	require.NotContains(t, threads[0].Text, "<p>")
}

func TestSelect(t *testing.T) {
	_, dir := testbed.Forms(t) // the scores are 0, 1, 2, 3, 4, 0, ...
	ids := func(form string, s recipe.Select) (ids []string) {
		sifted, err := sift(t, filepath.Join(dir, form), run.Reading{Select: &s}, unsliced)
		require.NoError(t, err)
		require.Len(t, sifted.Drops, 24-len(sifted.Kept))
		for _, doc := range sifted.Kept {
			ids = append(ids, strings.TrimPrefix(doc.ID, "doc-"))
		}
		return ids
	}
	narrow := ids("jsonl", recipe.Select{Fraction: new(0.3)})
	require.NotEmpty(t, narrow)
	for _, form := range []string{"jsonl-nfd", "json-nested", "parquet", "arrow", "csv-excel"} {
		require.Equal(t, strings.Fields("4 9 14 19"), ids(form, recipe.Select{Field: "score", Min: new(3.5)}), form)
		require.Equal(t, strings.Fields("1 6 11 16 21"), ids(form, recipe.Select{Field: "score", In: []string{"1.0", "3"}, Max: new(2.0)}), form)
		require.Equal(t, narrow, ids(form, recipe.Select{Field: "title", In: []string{"제목"}, Fraction: new(0.3)}), form)
		wide := ids(form, recipe.Select{Fraction: new(0.7)})
		require.Subset(t, wide, narrow)
		require.Greater(t, len(wide), len(narrow))
	}
}

func TestTryRefusesAFieldThatNoRecordHas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.jsonl")
	require.NoError(t, disk.WriteBytes(path, []byte(`{"text": "글", "score": 1}`)))
	files, _, err := List(t.Context(), path, "")
	require.NoError(t, err)
	require.NoError(t, try(t.Context(), files, run.Reading{Metadata: []string{"score"}}, []string{"score"}))
	require.ErrorContains(t, try(t.Context(), files, run.Reading{Select: &recipe.Select{Field: "scroe"}}, []string{"scroe"}), `has the field "scroe"`)
}
