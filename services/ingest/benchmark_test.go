package ingest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

func TestTheItemsOfABenchmarkAreFound(t *testing.T) {
	const nested = `{"data": [{"paragraphs": [{"context": "글", "qas": [{"id": "1", "question": "가?"}, {"id": "2", "question": "나?"}]}]}]}`
	two := []run.Question{{ID: "1", Text: "가?"}, {ID: "2", Text: "나?"}}
	one := []run.Question{{ID: "1", Text: "가?", Choices: []string{"밀", "쌀"}}}
	for _, c := range []struct {
		name, content string
		given         recipe.Benchmark
		want          []run.Question
	}{
		{name: "a.json", content: nested, want: two},
		{name: "a.json", content: nested, given: recipe.Benchmark{Text: []string{"data[].paragraphs[].qas[].question"}}, want: two},
		{name: "a.json", content: nested, given: recipe.Benchmark{Documents: "data[].paragraphs[]"}, want: two},
		{name: "a.jsonl", content: nested + "\n", want: two},
		{name: "a.json", content: `[{"text": "글", "qas": [{"id": "1", "question": "가?"}, {"id": "2", "question": "나?"}]}]`, want: two},
		{name: "a.jsonl", content: `{"id": "1", "question": {"stem": "가?", "choices": [{"label": "A", "text": "밀"}, {"text": "쌀"}]}}`, want: one},
		{name: "a.jsonl", content: `{"id": "1", "question": "가?", "options": {"A": "밀", "B": "쌀"}}`, want: one},
		{name: "a.jsonl", content: `{"id": "1", "q": "가?", "c": ["밀", "쌀"]}`, given: recipe.Benchmark{Text: []string{"q"}, Choices: []string{"c[]"}}, want: one},
		{name: "a.csv", content: "id,Question,A,B,answer\n1,가?,밀,쌀,A\n", want: one},
		{name: "a.csv", content: "id,question,choices\n1,가?,\"['밀', '쌀']\"\n", want: one},
		{name: "a.jsonl", content: `{"id": "1", "paragraph": "글", "question": "가?"}`, want: []run.Question{{ID: "1", Text: "가?", Passage: "글"}}},
		{name: "a.jsonl", content: `{"id": "1", "text": "가?", "choices": ["밀", "쌀"]}`, want: one},
	} {
		c.given.Path = filepath.Join(t.TempDir(), c.name)
		require.NoError(t, disk.WriteBytes(c.given.Path, []byte(c.content)))
		source, err := Benchmark(t.Context(), &recipe.Recipe{}, c.given)
		require.NoError(t, err)
		got, err := source.Read(t.Context())
		require.NoError(t, err, c.content)
		require.Equal(t, c.want, got, c.content)
	}
}
