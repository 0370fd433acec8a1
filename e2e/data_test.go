package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

func TestMegatronReadsHuggingFacesIDs(t *testing.T) {
	torch := testbed.Python(t, python.Torch())
	megatron := testbed.Python(t, python.Env{Name: "megatron", Pins: "megatron-core==0.16.1\n"})
	corpus := testbed.Shared(t, "corpus")
	var texts []string
	for _, name := range []string{"ko-d2l", "ko-law", "ko-wiki"} {
		for _, text := range testbed.Texts(t, filepath.Join(corpus, name+".jsonl.gz"), "text") {
			texts = append(texts, norm.NFC.String(strings.ReplaceAll(text, "\r\n", "\n")))
		}
	}
	p := newProject(t)
	var cases []map[string]any
	for name, idType := range map[string]string{"qwen3": "int32", "polyglot-ko": "uint16"} {
		p.write("recipe.yaml", fmt.Sprintf("name: test\ntokenizer: %s\nshard_size: 2M\ncorpora: [{name: 한국어, path: '%s/ko-*.jsonl.gz'}]", tokenizer(t, name), corpus))
		p.ok("run", "recipe.yaml", "--out", name)
		require.Equal(t, "1 한국어/00000\n", p.read(name+"/dataset/blend.txt"))
		cases = append(cases, map[string]any{"Tokenizer": tokenizer(t, name), "Type": idType, "Prefix": p.path(name + "/dataset/한국어/00000"), "Texts": texts})
	}
	data, err := json.Marshal(cases)
	require.NoError(t, err)
	p.write("cases.json", string(data))
	require.NoError(t, torch.Run(t.Context(), python.Command{Module: "testdata/read_with_megatron.py", Args: []string{p.path("cases.json"), string(megatron)}}))
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func numbered(format string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf(format, i))
	}
	return texts
}

func TestEveryFormGivesTheSameBin(t *testing.T) {
	p := newProject(t)
	texts, dir := testbed.Forms(t)
	forms, err := os.ReadDir(dir)
	require.NoError(t, err)
	p.write("plain.jsonl", jsonl(texts...))
	corpora := "  - {name: plain, path: plain.jsonl}\n"
	for _, form := range forms {
		corpora += fmt.Sprintf("  - {name: %s, path: %s}\n", form.Name(), filepath.Join(dir, form.Name()))
	}
	p.recipe("shard_size: 400\ncorpora:\n%s", corpora)
	s := p.run()
	files := p.digests("out/dataset")
	for _, form := range forms {
		require.Equal(t, files["plain/00000.bin"], files[form.Name()+"/00000.bin"], form.Name())
		require.Equal(t, len(texts), s.Corpora[form.Name()].Read, form.Name())
	}
	require.Equal(t, "1", p.query("SELECT countIf(kept > 0) > 1 FROM stage_metrics WHERE service = 'ingest' AND corpus = 'jsonl'"), "workers share a large file")
	require.Contains(t, p.ok("check", "recipe.yaml"), "markdown skips what is not data: README.md")
	require.Contains(t, p.read("out/dropped/modu.jsonl"), `"source":"a.zip/설명","record":0,"reason":"not_data","detail":"a PDF"`)

	shown := p.ok("inspect", filepath.Join(dir, "aihub-download"))
	for _, want := range []string{"tar > zip > json", "AI-Hub web corpus, labelled", "utf-8", "[2] 누룩과 술 빚기", "TS1.zip (AI-Hub source data"} {
		require.Contains(t, shown, want)
	}
}

func TestTokenizersCompare(t *testing.T) {
	p := newProject(t)
	p.write("mixed.jsonl", jsonl("대한민국의 수도는 서울이다.", "Hello world"))
	p.recipe("corpora: [{name: a, path: mixed.jsonl}]")
	type row struct {
		Language, Tokenizer string
		Characters          float64 `json:"characters_per_token"`
	}
	rows := decode[[]row](t, p.ok("tokenizers", "compare", "recipe.yaml", tokenizer(t, "gpt2"), "--json"))
	require.Len(t, rows, 4)
	require.Equal(t, row{"en", tokenizer(t, "gpt2"), 5.5}, rows[0], "eleven characters in two tokens")
	require.Equal(t, []string{"ko", smallTokenizer}, []string{rows[2].Language, rows[2].Tokenizer}, "the best comes first")
	require.Contains(t, p.ok("tokenizers", "compare", "recipe.yaml"), "████")
}

func TestOnlyWhatChangedIsRedone(t *testing.T) {
	p := newProject(t)
	p.write("a.jsonl", jsonl("첫째 말뭉치"))
	p.write("b.jsonl", jsonl("둘째 말뭉치"))
	p.recipe("corpora: [{name: a, path: a.jsonl, weight: 1}, {name: b, path: b.jsonl, weight: 1}]")
	require.Equal(t, "ingest a; ingest b; pack a; pack b; tokenize a; tokenize b", p.computed(p.run()))
	before, err := os.Stat(p.path("out/dataset/a/00000.bin"))
	require.NoError(t, err)

	require.Empty(t, p.computed(p.run()))
	p.edit("weight: 1", "weight: 3")
	require.Empty(t, p.computed(p.run()))
	require.Equal(t, "0.75 a/00000\n0.25 b/00000\n", p.read("out/dataset/blend.txt"))

	p.write("b.jsonl", jsonl("고친 말뭉치"))
	plan := decode[struct{ Corpora []struct{ Built bool } }](t, p.ok("check", "recipe.yaml", "--json"))
	require.Equal(t, []struct{ Built bool }{{true}, {false}}, plan.Corpora)
	require.Equal(t, "ingest b; pack b; tokenize b", p.computed(p.run()))

	require.NoError(t, os.RemoveAll(p.path(".nuruk/nats")))
	p.edit("name: b,", "name: renamed,")
	require.Empty(t, p.computed(p.run()), "the store alone knows what is built")
	require.NoDirExists(t, p.path("out/dataset/b"))
	after, err := os.Stat(p.path("out/dataset/a/00000.bin"))
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after), "an unchanged file is not exported again")
}

func TestEveryDocumentIsAccountedFor(t *testing.T) {
	p := newProject(t)
	p.write("a.jsonl", jsonl(numbered("글 %d<|endoftext|>", 200)...)+jsonl(" \n")+"{broken}\n"+`{"text": 7}`+"\n")
	p.recipe("corpora: [{name: a, path: a.jsonl}]")
	a := p.run().Corpora["a"]
	require.Equal(t, []any{203, 200, map[string]int{"empty": 1, "unreadable": 2}}, []any{a.Read, a.Kept, a.Dropped})
	drops := strings.Split(p.read("out/dropped/a.jsonl"), "\n")
	type drop struct {
		Source, Reason string
		Record         int
		Raw            []byte
	}
	require.Equal(t, drop{"a.jsonl", "unreadable", 202, []byte("{broken}")}, decode[drop](t, drops[1]))

	boundaries := 0
	for id := range slices.Chunk([]byte(p.read("out/dataset/a/00000.bin")), 2) {
		if bytes.Equal(id, []byte{0, 0}) {
			boundaries++
		}
	}
	require.Equal(t, 200, boundaries, "no document can forge the eod")
}

func TestABadFileFailsTheRunByName(t *testing.T) {
	whole := jsonl(numbered("문서 %d", 5000)...)
	zipped := gzipped(t, whole)
	for want, content := range map[string]string{
		"b.jsonl: the file is cut off or corrupt: unexpected EOF":                                       zipped[:len(zipped)/2],
		"b.jsonl: the file is cut off or corrupt: it ends in the middle of line 5000":                   whole[:len(whole)-4],
		"1 of 3 records are unreadable, more than max_unreadable (0.01) allows (the first is b.jsonl:2": jsonl("글") + "oops\n",
	} {
		p := newProject(t)
		p.write("data/a.jsonl", jsonl("멀쩡한 글"))
		p.write("data/b.jsonl", content)
		p.recipe("corpora: [{name: web, path: data}]")
		require.Contains(t, p.fails(1, "run", "recipe.yaml"), want)
		require.Equal(t, "failed", p.summary().State)
		require.Contains(t, p.summary().Error, want)
		require.NoDirExists(t, p.path("out/dataset"))
		require.Equal(t, "web 1", p.query("SELECT corpus, final FROM failures"))
	}
}
