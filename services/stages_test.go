package services_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/gc"
	"nuruk/pipeline/lifecycle"
	"nuruk/pipeline/lineage"
	"nuruk/pipeline/report"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/stage"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// A stageCase has two settings of a kind that give different results, and the fate of the document "rain" under the first.
type stageCase struct{ settings, other, text string }

func TestEveryKindOfStageConforms(t *testing.T) {
	cases := map[string]stageCase{
		"translate":      {"{to: ko}", "{to: ko, llm: {model: other, endpoints: [SERVER]}}", "비는 햇볕이 바다에서 끌어올린 물에서 시작된다."},
		"score":          {"{rubric: edu}", "{prompt: rubric.txt}", "Rain begins as water that the sun lifts from the sea."},
		"repeated_lines": {"2", "3", "Rain begins as water that the sun lifts from the sea."},
		"classify":       {"{model: spam.bin, label: good, min: 0.5}", "{model: spam.bin, label: bad}", "Rain begins as water that the sun lifts from the sea."},
		"program":        {"{command: [sed, 's/Rain/Snow/']}", "{command: [cat]}", "Snow begins as water that the sun lifts from the sea."},
		"rewrite":        {"{prompt: faq}", "{prompt: faq, temperature: 1}", "In other words: Rain begins as water that the sun lifts from the sea."},
		"shorten":        {"{words: 3}", "{words: 4}", "Rain begins as"},
	}
	for _, kind := range kinds() {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, cases, kind.Name, "every kind needs a case")
			require.Regexp(t, `^[a-z_]+$`, kind.Name)
			openers := slices.DeleteFunc([]bool{kind.Open != nil, kind.OpenAsker != nil, kind.OpenCorpus != nil}, func(has bool) bool { return !has })
			require.Len(t, openers, 1)
			cases[kind.Name].conforms(t, kind)
		})
	}
}

func (c stageCase) conforms(t *testing.T, kind stage.Kind) {
	p, ctx := newProject(t), t.Context()
	require.NoError(t, disk.WriteBytes(filepath.Join(p.dir, "rubric.txt"), []byte("End with Score: N.")))
	p.save("spam.bin", string(testbed.Classifier("lottery")))
	if kind.OpenCorpus != nil { // it needs documents with something in common
		require.NoError(t, disk.WriteBytes(filepath.Join(p.dir, "a.jsonl"), []byte(strings.ReplaceAll(documents, `."}`, `.\nShare this."}`))))
	}
	list := func(settings string) string {
		return fmt.Sprintf("stages: [{%s: %s}]", kind.Name, strings.ReplaceAll(settings, "SERVER", p.llm.Endpoint))
	}
	require.ErrorContains(t, kinds().Check(p.recipe(list("{mistyped: 1}"))), "stages[0]."+kind.Name)

	first, results := p.run(list(c.settings))
	counts := results.Summary().Corpora["a"].Counts
	dropped := int64(0)
	for _, n := range counts.Dropped {
		dropped += n
	}
	require.Equal(t, []int64{3, 3}, []int64{counts.Read, counts.Kept + dropped}, "every document is accounted for")
	rain := p.trace(results, "rain")
	require.Equal(t, c.text, rain.Text)
	require.Contains(t, cmp.Or(rain.Original, rain.Text), "lifts from the sea")
	spans, err := (&lineage.Tracer{Store: p.Store, Results: results}).Tokens(ctx, "a", []int64{0})
	require.NoError(t, err)
	require.Equal(t, []lineage.Document{rain}, spans[0].Documents, "a token leads to its document")
	p.requireInFunnel(first, run.StageName(kind.Name), counts.Kept)

	// Without its own manifest the corpus is built again, and meets the stage's.
	before := p.workOf(kind)
	require.NoError(t, os.Remove(p.stored("manifests/corpus/")[0]))
	p.run(list(c.settings))
	require.Equal(t, before, p.workOf(kind), "the result is cached")

	p.requireRepairable(first, results)

	before = p.workOf(kind)
	last, lastResults := p.run(list(c.other))
	require.Greater(t, p.workOf(kind), before, "a setting is part of the key")

	for _, file := range slices.Concat(p.stored("/manifests/"), p.stored("/claims/"), p.stored("/blobs/")) {
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour))) // gc spares what is recent
	}
	manifests := p.count("manifests/" + kind.Name + "/")
	_, err = gc.Run(ctx, p.Store, gc.Options{Keep: 1, Paid: kinds().Paid(), InUse: p.InUse})
	require.NoError(t, err)
	require.Equal(t, kind.OpenAsker == nil, p.count("manifests/"+kind.Name+"/") < manifests, "gc spares only what cost LLM calls")
	findings, err := p.Verify(ctx, last, lastResults, lifecycle.VerifyOptions{})
	require.NoError(t, err)
	require.Empty(t, findings.Problems, "gc keeps all that the last run needs")
	require.True(t, p.trace(lastResults, "rain").Kept)
}

func (p *project) requireInFunnel(r *runstore.Run, name run.StageName, kept int64) {
	p.Record(p.t.Context())()
	flows, err := report.Rows[report.Flow](p.t.Context(), p.History, "flows", r.ID)
	require.NoError(p.t, err)
	i := slices.IndexFunc(flows, func(flow report.Flow) bool { return flow.Stage == name })
	require.GreaterOrEqual(p.t, i, 0, flows)
	require.Equal(p.t, []int64{1, 1, 3, kept}, []int64{flows[i].Arrived, flows[i].Done, flows[i].Read, flows[i].Kept})
}

// requireRepairable removes the input of the run's first stage, and has verify find that and rebuild it.
func (p *project) requireRepairable(r *runstore.Run, results *runstore.Results) {
	ctx := p.t.Context()
	listing, err := artifacts.GetListing(ctx, p.Store, results.Corpora["a"].Listing)
	require.NoError(p.t, err)
	require.NoError(p.t, os.Remove(p.fileOf(listing.Shards[0].Trail.Steps[0].Input)))
	findings, err := p.Verify(ctx, r, results, lifecycle.VerifyOptions{Repair: true, Observer: unobserved{}})
	require.NoError(p.t, err)
	require.NotEmpty(p.t, findings.Repaired)
	require.Empty(p.t, findings.Problems)
}

// stored returns the files of the embedded store whose paths have a part.
func (p *project) stored(part string) (found []string) {
	require.NoError(p.t, filepath.WalkDir(p.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path, part) {
			found = append(found, path)
		}
		return nil // the history's files come and go
	}))
	return found
}

func (p *project) count(folder string) int { return len(p.stored(folder)) }

func (p *project) fileOf(blob artifact.Blob) string {
	return p.stored("blobs/" + blob.BLAKE3[:2] + "/" + blob.BLAKE3)[0]
}

func TestAKindMayComeTwice(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	_, results := p.run("stages: [{score: {rubric: edu}}, {translate: {to: ko}}, {score: {rubric: edu, min: 4}}]")
	require.Len(t, p.llm.Chats(), 3+2+2, "what the first score drops is not translated")
	require.Equal(t, map[string]int64{"score": 1}, results.Summary().Corpora["a"].Dropped)
	rain := p.trace(results, "rain")
	require.Equal(t, map[run.StageName]float64{"score": 4}, rain.EarlierScores)
	require.Equal(t, []any{4.0, "비는 햇볕이 바다에서 끌어올린 물에서 시작된다."}, []any{*rain.Score, rain.Text})
}

func TestTheShortFormIsTheSameAsTheList(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	_, short := p.run("translate: {to: ko}, score: {rubric: edu}")
	calls := len(p.llm.Chats())
	_, listed := p.run("stages: [{translate: {to: ko}}, {score: {rubric: edu}}]")
	require.Len(t, p.llm.Chats(), calls)
	require.Equal(t, short.Corpora, listed.Corpora)
}

func TestMistakesInStagesAreNamed(t *testing.T) {
	t.Parallel()
	const head = "name: a\ntokenizer: a/b\ncorpora:\n  - name: a\n    path: a\n    "
	for keys, want := range map[string]string{
		"stages: [{polish: {}}]":                                          "stages[0].polish: is not a kind of stage",
		"stages: [{shorten: {words: 0}}]":                                 "stages[0].shorten.words: must be at least 1",
		"score: {rubric: edu, min: 1, keep: 0.5}":                         "score.keep: cannot be given beside min",
		"score: {rubric: edu, keep: 40}":                                  "score.keep: is a share",
		"score: {rubric: edu, scale: [0, 10]}":                            "score.scale: needs a prompt",
		"score: {prompt: a, scale: [1]}":                                  "score.scale: must be the lowest and the highest",
		"score: {rubric: translation, sample: 100}":                       "cannot compare a translation",
		"stages: [{program: {command: [a], files: [/b]}}]":                "must be relative to the recipe",
		"stages: [{rewrite: {prompt: faq, versions: 2, temperature: 0}}]": "the versions would all be the same",
		"stages: [{translate: {to: ko}}]":                                 "needs an llm",
		"stages: [{shorten: {words: 1}, score: {rubric: edu}}]":           "one key",
		"stages: [{shorten: {words: 1}}]\n    score: {min: 1}":            "stages",
	} {
		r, err := recipe.Parse("recipe.yaml", []byte(head+keys))
		if err == nil {
			err = kinds().Check(r)
		}
		assert.ErrorContains(t, err, want, keys)
	}
}

func TestAPublisherMayAskOnlyForWhatIsAllowed(t *testing.T) {
	t.Parallel()
	base, err := recipe.Parse("recipe.yaml", []byte("name: a\ntokenizer: a/b\nllm: {model: m}\ncorpora: [{name: a, path: a}]"))
	require.NoError(t, err)
	for keys, allowed := range map[string]bool{
		`"stages": [{"score": {"rubric": "edu", "min": 2}}, {"translate": {"to": "ko"}}]`: true,
		`"translate": {"to": "ko"}`:                                                   true,
		`"stages": [{"program": {"command": ["cat"]}}]`:                               false,
		`"stages": [{"classify": {"model": "a.bin", "label": "a"}}]`:                  false,
		`"stages": [{"shorten": {"words": 1}}]`:                                       false,
		`"stages": [{"translate": {"to": "ko", "prompt": "own.txt"}}]`:                false,
		`"score": {"rubric": "edu", "llm": {"model": "other"}}`:                       false,
		`"score": {"rubric": "edu", "by": "a", "when": {"b": {"prompt": "own.txt"}}}`: false,
	} {
		more, err := base.With([]byte(`{"name": "b", "path": "/b", `+keys+`}`), func(string) (string, error) { return "/", nil })
		if err == nil {
			err = kinds().Check(more)
		}
		assert.Equal(t, allowed, err == nil, "%s: %v", keys, err)
	}
}

func TestASpecOfANewerBuildIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for i, spec := range []string{`{"phases": []}`, `{"corpora": [{"name": "a", "polish": {}}]}`, `{"corpora": [{"stages": [{"name": "score", "polish": 9}]}]}`} {
		id := fmt.Sprint("newer-", i)
		require.NoError(t, store.At[jsontext.Value](p.Store, "runs/"+id+"/spec").Put(t.Context(), jsontext.Value(spec)))
		_, err := runstore.Open(t.Context(), p.Store, id)
		assert.ErrorContains(t, err, "upgrade", spec)
	}
}
