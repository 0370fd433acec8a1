package format_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/fieldpath"
	"nuruk/schemas/run"
	"nuruk/services/ingest/format"
)

// texts holds any file to this: a refusal is a named error and no recovered
// panic, and the text of a record is UTF-8.
func texts(t *testing.T, name string, content []byte, reading run.Reading, slice run.Slice) (all []string, err error) {
	file := format.File{Name: name, Size: int64(len(content)), Content: bytes.NewReader(content), Slice: slice}
	err = format.Read(file, format.Options{Reading: reading}, func(record format.Record) error {
		require.True(t, utf8.ValidString(record.Text))
		all = append(all, record.Text)
		return nil
	})
	if err != nil {
		require.ErrorAs(t, err, new(*format.Error))
		require.False(t, errors.As(err, new(runtime.Error)), "%v", err) //nolint:testifylint // there is no value to look at
	}
	return all, err
}

// FuzzRead covers detection, decoding, archives, WARC, the wiki layouts and Posts.xml.
func FuzzRead(f *testing.F) {
	for _, e := range examples() {
		if len(e.content) < 4096 {
			f.Add(e.name, []byte(e.content))
		}
	}
	f.Add("a.jsonl", []byte("\xff\xfe{\x00}\x00\x3d\xd8\x00\xde"))
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		_, _ = texts(t, name, content, run.Reading{}, run.Slice{})
	})
}

// FuzzJSON compares with encoding/json, with any path, and with the same lines read in two slices.
func FuzzJSON(f *testing.F) {
	for _, e := range examples()[:14] {
		f.Add([]byte(e.content), "turns[].{say,text}", 9)
	}
	f.Fuzz(func(t *testing.T, content []byte, path string, cut int) {
		if parsed, err := fieldpath.Parse(path); err == nil {
			_, _ = texts(t, "a.json", content, text(path), run.Slice{})
			_, _ = texts(t, "a.jsonl", content, run.Reading{Documents: parsed.String()}, run.Slice{})
		}
		lines := run.Reading{Format: "jsonl", Encoding: "utf-8", Text: []string{"text"}}
		if whole, err := texts(t, "a", content, lines, run.Slice{}); err == nil && cut > 0 && cut < len(content) {
			first, _ := texts(t, "a", content, lines, run.Slice{To: int64(cut)})
			second, _ := texts(t, "a", content, lines, run.Slice{From: int64(cut), To: int64(len(content))})
			require.Equal(t, whole, append(first, second...))
		}
		want := strings.Split(strings.ToValidUTF8(string(content), ""), ",")
		var rows []map[string]string
		for _, text := range want {
			rows = append(rows, map[string]string{"text": text})
		}
		got, err := texts(t, "a", must(json.Marshal(rows)), run.Reading{}, run.Slice{})
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

// FuzzCSV reads back what encoding/csv writes, and survives the rest.
func FuzzCSV(f *testing.F) {
	f.Add("가,나|\"다\"\n라| 마\t;", false)
	f.Add("id,text\n1,\"가\"\"\n", true)
	f.Fuzz(func(t *testing.T, content string, tabs bool) {
		_, _ = texts(t, "a.csv", []byte(content), run.Reading{}, run.Slice{})
		_, _ = texts(t, "a.tsv", []byte("id\ttext\n"+content), run.Reading{}, run.Slice{})
		want := strings.Split(strings.Map(func(r rune) rune {
			if r < '\t' || '\r' < r && r < ' ' { // too many of these make a file binary
				return -1
			}
			return r
		}, content), "|")
		var table bytes.Buffer
		writer := csv.NewWriter(&table)
		if tabs {
			writer.Comma = '\t'
		}
		rows := [][]string{{"id", "text"}}
		for _, text := range want {
			rows = append(rows, []string{"1", text})
		}
		require.NoError(t, writer.WriteAll(rows))
		got, err := texts(t, "a.csv", table.Bytes(), run.Reading{Quoting: new(true)}, run.Slice{})
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
