package format_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
	"nuruk/services/ingest/format"
)

// columnFiles returns the contents of the files that PyArrow writes, by name, and of those that are to be refused.
func columnFiles(t testing.TB) (files, refused map[string]string) {
	dir := t.TempDir()
	command := python.Command{Module: "testdata/columns.py", Args: []string{dir}}
	require.NoError(t, testbed.Python(t, testbed.Outsiders()).Run(t.Context(), command))
	contents := func(pattern string) map[string]string {
		all := map[string]string{}
		for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
			all[filepath.Base(path)] = string(must(os.ReadFile(path)))
		}
		return all
	}
	return contents("*.*"), contents("limits/*")
}

// field returns each row's, as JSON.
func field(t *testing.T, name, content, path string) string {
	var values []string
	file := format.File{Name: name, Size: int64(len(content)), Content: strings.NewReader(content)}
	options := format.Options{Reading: run.Reading{Text: []string{"source"}, Metadata: []string{path}}}
	require.NoError(t, format.Read(file, options, func(record format.Record) error {
		values = append(values, cmp.Or(string(record.Fields[path]), "-"))
		return record.Err
	}))
	return strings.Join(values, " ")
}

func TestParquetAndArrowAreReadAsJSONWouldBe(t *testing.T) {
	files, refused := columnFiles(t)
	require.Len(t, files, 5)
	for name, content := range files {
		for want, reading := range map[string]run.Reading{
			"가\n나|||다":              text("messages[].content"),
			"u\n가\na\n나|||다":        text("messages[].{role,content}"),
			"a\nb\nc|d||e":          text("pages[][]"),
			"faq\nx\ny|faq|faq|faq": text("source", "meta.tags[]"),
			"밀\nwheat|||":           text("names.*"),
			"가|나||다":                {Documents: "messages[]", Text: []string{"content"}},
		} {
			got, err := read(name, content, reading)
			require.NoError(t, err, name)
			assert.Equal(t, want, got, name)
		}
		for path, want := range map[string]string{
			"price":    "4.10 -0.05 null 120.00",
			"half":     "3.7 -0.1 null 2048",
			"big":      "18446744073709551615 0 null 1",
			"day":      `"2026-01-02" "1960-03-04" null null`,
			"time":     `"2026-01-02T03:04:05.6Z" null null null`,
			"meta":     `{"tags":["x","y"],"n":1} null {"tags":[],"n":3} {"tags":null,"n":null}`,
			"meta.n":   "1 null 3 null",
			"pages":    `[["a","b"],["c"]] [[],null,["d",null]] [] [["e"]]`,
			"names.ko": `"밀" - - null`,
		} {
			assert.Equal(t, want, field(t, name, content, path), "%s %s", name, path)
		}
		_, err := read(name, content, run.Reading{})
		require.ErrorContains(t, err, "one or more of: source, messages[].role, messages[].content, pages[][], meta.tags[], names.*")
		_, err = read(name, content, text("messages[].body"))
		require.ErrorContains(t, err, `there is no field "messages[].body"`)
	}

	require.Len(t, refused, 8)
	for name, content := range refused {
		want := map[string]string{
			"label": "one or more of: article, clauses[]", "large": "larger than the limit of 64 MiB",
			"repeated": "more than 500 times its size", "bomb": "more than 500 times its size",
		}[strings.TrimSuffix(name, filepath.Ext(name))]
		_, err := read(name, content, run.Reading{})
		assert.ErrorContains(t, err, want, name)
	}
}

// FuzzColumns changes any part of an Arrow file, or the footer of a Parquet file, and gives it any path.
// The libraries trust their input, so a panic that is recovered passes. Parquet's pages are left as they are:
// the library alone reads them, and takes up to 4 GiB for one that claims it, which stalls the fuzzer.
func FuzzColumns(f *testing.F) {
	files, _ := columnFiles(f)
	pages := map[string]string{}
	for name, content := range files {
		if strings.HasSuffix(name, ".parquet") {
			end := len(content) - 8
			start := end - int(binary.LittleEndian.Uint32([]byte(content[end:])))
			pages[name], content = content[:start], content[start:end]
		}
		for _, path := range []string{"messages[].content", "pages[][]", "names.*", "meta", "price", "half", "time"} {
			f.Add(name, []byte(content), path)
		}
	}
	f.Fuzz(func(t *testing.T, name string, content []byte, path string) {
		if pages[name] != "" {
			content = slices.Concat([]byte(pages[name]), content, binary.LittleEndian.AppendUint32(nil, uint32(len(content))), []byte("PAR1"))
		}
		file := format.File{Name: "a", Size: int64(len(content)), Content: bytes.NewReader(content)}
		for _, reading := range []run.Reading{text(path), {Text: []string{"source"}, Metadata: []string{path}}} {
			records := 0
			_ = format.Read(file, format.Options{Reading: reading}, func(record format.Record) error {
				require.True(t, utf8.ValidString(record.Text))
				if records++; records > 1000 {
					return io.EOF
				}
				return nil
			})
		}
	})
}
