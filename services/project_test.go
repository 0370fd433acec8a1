package services_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/embedded"
	"nuruk/pipeline/export"
	"nuruk/pipeline/lifecycle"
	"nuruk/pipeline/lineage"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/shardfile"
	"nuruk/pipeline/stage"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services"
	"nuruk/services/testdata/shorten"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// kinds has one that the product lacks. This line is all that registers it.
func kinds() stage.Kinds { return append(services.Kinds(), shorten.Kind()) }

// A project runs recipes in this process, on servers of its own. Its LLM is scripted.
type project struct {
	*services.App
	t   *testing.T
	dir string
	llm *testbed.ScriptedLLM
}

// documents are model-written. The scripted judge gives 1 to a text about a lottery, and 4 to any other.
const documents = `{"id": "rain", "text": "Rain begins as water that the sun lifts from the sea."}
{"id": "lottery", "text": "Win the lottery today with these lucky numbers."}
{"id": "ice", "text": "Ice floats."}
`

func newProject(t *testing.T) *project { return newProjectOn(t, embedded.URLs{}) }

// newProjectOn has some outside servers.
func newProjectOn(t *testing.T, outside embedded.URLs) *project {
	client, err := lifecycle.Connect(t.Context(), t.TempDir(), outside, slog.New(slog.NewTextHandler(t.Output(), nil)))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	p := &project{App: services.New(client, kinds()), t: t, dir: t.TempDir(), llm: testbed.NewScriptedLLM(t, answer)}
	require.NoError(t, disk.WriteBytes(filepath.Join(p.dir, "tokenizer.json"), testbed.Tokenizer()))
	require.NoError(t, disk.WriteBytes(filepath.Join(p.dir, "a.jsonl"), []byte(documents)))
	return p
}

func answer(chat testbed.Chat) testbed.Answer {
	switch {
	case strings.Contains(chat.Instructions, "<translated>"):
		for word, korean := range map[string]string{"Rain": "비는 햇볕이 바다에서 끌어올린 물에서 시작된다.", "lottery": "이 행운의 숫자로 오늘 복권에 당첨되세요.", "Ice": "얼음은 뜬다."} {
			if strings.Contains(chat.Text, word) {
				return testbed.Answer{Content: "<translated>" + korean + "</translated>"}
			}
		}
	case strings.Contains(chat.Instructions, "questions that a curious reader"):
		return testbed.Answer{Content: fmt.Sprintf("In %s words: %s", []string{"other", "plain", "new"}[chat.Seed/100], chat.Text)}
	case strings.Contains(chat.Instructions, "last word"):
		return testbed.Answer{Content: "Score: " + chat.Text[strings.LastIndexByte(chat.Text, ' ')+1:]}
	case strings.Contains(chat.Instructions, "mumble"):
		return testbed.Answer{Content: "I would rather not say."}
	case strings.Contains(chat.Text, "lottery") || strings.Contains(chat.Text, "복권"):
		return testbed.Answer{Content: "Score: 1"}
	}
	return testbed.Answer{Content: "Score: 4"}
}

// recipe returns one whose only corpus has some further keys.
func (p *project) recipe(keys string) *recipe.Recipe {
	return p.parse(fmt.Sprintf("corpora: [{name: a, path: a.jsonl, id: id, language: en, %s}]", keys))
}

// parse adds a name, a tokenizer and an LLM to the rest of a recipe.
func (p *project) parse(rest string) *recipe.Recipe {
	text := fmt.Sprintf("name: test\ntokenizer: tokenizer.json\nllm: {model: m, endpoints: [%s]}\n%s", p.llm.Endpoint, rest)
	r, err := recipe.Parse(filepath.Join(p.dir, "recipe.yaml"), []byte(text))
	require.NoError(p.t, err)
	return r
}

func (p *project) save(name, content string) {
	require.NoError(p.t, disk.WriteBytes(filepath.Join(p.dir, name), []byte(content)))
}

func (p *project) load(name string) string {
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p.t, err)
	return string(data)
}

// script gives the project another LLM.
func (p *project) script(answer func(testbed.Chat) testbed.Answer) {
	p.llm = testbed.NewScriptedLLM(p.t, answer)
}

// failure does a recipe's run, which must fail, and returns why.
func (p *project) failure(given *recipe.Recipe) string {
	spec, err := p.Resolve(p.t.Context(), given, false)
	require.NoError(p.t, err)
	results, err := p.RunWithoutExport(p.t.Context(), spec, unobserved{})
	require.NoError(p.t, err)
	require.Equal(p.t, run.Failed, results.Outcome.State)
	return results.Outcome.Error
}

// A textRow is a document as its text is exported.
type textRow struct {
	ID, Text, Original, Metadata, Version string
	Scores                                map[string]float64
	Validation                            bool
}

// export writes a run's text to the out folder.
func (p *project) export(results *runstore.Results, format export.TextFormat) {
	out, err := export.OpenOut(filepath.Join(p.dir, "out"), results.Spec, format)
	require.NoError(p.t, err)
	defer out.Close()
	require.NoError(p.t, out.Write(p.t.Context(), p.Store, results, nil))
}

// texts exports the kept documents of a corpus, and returns them.
func (p *project) texts(results *runstore.Results, corpus string) (rows []textRow) {
	p.export(results, export.JSONL)
	data, err := os.ReadFile(filepath.Join(p.dir, "out/text", corpus, "00000.jsonl.zst"))
	require.NoError(p.t, err)
	require.NoError(p.t, shardfile.Lines(data, func(r io.Reader) (err error) {
		for lines := json.NewDecoder(r); lines.More() && err == nil; {
			rows = append(rows, textRow{})
			err = lines.Decode(&rows[len(rows)-1])
		}
		return err
	}))
	return rows
}

// A row is a document as a corpus's file or the exported lists have it.
type row struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Kind   string `json:"kind,omitzero"`
	Reason string `json:"reason,omitzero"`
	CopyOf *row   `json:"copy_of,omitzero"`
}

// write saves a corpus, and gives each row without an id its number.
func (p *project) write(name string, rows []row) {
	var lines bytes.Buffer
	for i, r := range rows {
		r.ID = cmp.Or(r.ID, strconv.Itoa(i))
		require.NoError(p.t, json.NewEncoder(&lines).Encode(r))
	}
	require.NoError(p.t, disk.WriteBytes(filepath.Join(p.dir, name), lines.Bytes()))
}

// exported returns the rows of a file in the out folder, or none if there is no such file.
func (p *project) exported(name string) (rows []row) {
	data, _ := os.ReadFile(filepath.Join(p.dir, "out", name))
	for line := range bytes.Lines(data) {
		rows = append(rows, row{})
		require.NoError(p.t, json.Unmarshal(line, &rows[len(rows)-1]))
	}
	return rows
}

// unobserved is an observer that shows nothing.
type unobserved struct{}

func (unobserved) Start(*run.Spec) {}
func (unobserved) See(event.Event) {}
func (unobserved) Stop()           {}

// run is runRecipe for [project.recipe].
func (p *project) run(keys string) (*runstore.Run, *runstore.Results) {
	return p.runRecipe(p.recipe(keys))
}

// summarize runs the rest of a recipe, and returns its corpora.
func (p *project) summarize(rest string) map[string]run.CorpusSummary {
	_, results := p.runRecipe(p.parse(rest))
	return results.Summary().Corpora
}

// runRecipe does a recipe's run, which must succeed.
func (p *project) runRecipe(given *recipe.Recipe) (*runstore.Run, *runstore.Results) {
	spec, err := p.Resolve(p.t.Context(), given, false)
	require.NoError(p.t, err)
	return p.runSpec(spec)
}

func (p *project) runSpec(spec *run.Spec) (*runstore.Run, *runstore.Results) {
	ctx := p.t.Context()
	out, err := export.OpenOut(filepath.Join(p.dir, "out"), spec, "")
	require.NoError(p.t, err)
	defer out.Close()
	summary, err := p.Run(ctx, spec, out, unobserved{})
	require.NoError(p.t, err)
	require.Equal(p.t, run.Succeeded, summary.State, summary.Error)

	r, err := runstore.Open(ctx, p.Store, summary.Run)
	require.NoError(p.t, err)
	results, err := p.Results(ctx, r)
	require.NoError(p.t, err)
	return r, results
}

func (p *project) trace(results *runstore.Results, id string) lineage.Document {
	found, err := (&lineage.Tracer{Store: p.Store, Results: results}).Find(p.t.Context(), "a", id)
	require.NoError(p.t, err)
	require.Len(p.t, found, 1)
	return found[0]
}

// workOf grows whenever a kind of stage does any.
func (p *project) workOf(kind stage.Kind) int64 {
	work := int64(len(p.llm.Chats()) + p.count("manifests/"+kind.Name+"/"))
	if kind.Name == shorten.Kind().Name {
		work += shorten.Processed.Load()
	}
	return work
}
