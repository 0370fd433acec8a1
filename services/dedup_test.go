package services_test

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/pipeline/testbed"
)

// words returns random ones, so that two texts have only what a test gives them both.
func words(random *rand.Rand, count int) []string {
	all := make([]string, count)
	for i := range all {
		for range 2 + random.IntN(3) {
			all[i] += string('가' + 28*random.Int32N(399))
		}
	}
	return all
}

// edited returns a text with some of its words replaced.
func edited(random *rand.Rand, text []string, count int) []string {
	text = slices.Clone(text)
	for _, word := range words(random, count) {
		text[random.IntN(len(text))] = word
	}
	return text
}

// dedupNear returns the original of each text that is dropped, by their numbers.
func (p *project) dedupNear(texts [][]string) (originals map[int]int, shingles []testbed.ShingleSet) {
	var rows []row
	for _, text := range texts {
		rows = append(rows, row{Text: strings.Join(text, " ")})
		shingles = append(shingles, testbed.Shingles(rows[len(rows)-1].Text))
	}
	p.write("a.jsonl", rows)
	p.summarize("shard_size: 300K\ncurate: {dedup: near}\ncorpora: [{name: a, path: a.jsonl}]")
	originals = map[int]int{}
	for _, drop := range p.exported("dropped/a.jsonl") {
		number, _ := strconv.Atoi(drop.ID)
		originals[number], _ = strconv.Atoi(drop.CopyOf.ID)
	}
	return originals, shingles
}

func TestEveryCopyHasAnOriginalThatIsKept(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		var texts [][]string
		long := words(random, 1000)
		for start := 0; start+150 <= len(long); start += 3 { // overlapping windows
			texts = append(texts, long[start:start+150])
		}
		for range 5 {
			page := words(random, 150)
			drifting := page
			for range 25 { // copies of a page, and copies of copies
				drifting = edited(random, drifting, 2)
				texts = append(texts, edited(random, page, random.IntN(5)), drifting, drifting)
			}
		}
		if seed > 0 {
			random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		}

		originals, shingles := p.dedupNear(texts)
		var kept []int
		missed := 0
		for i := range texts {
			if original, dropped := originals[i]; dropped {
				require.NotContains(t, originals, original)
				require.GreaterOrEqual(t, shingles[i].Similarity(shingles[original]), 0.8)
				continue
			}
			if slices.ContainsFunc(kept, func(j int) bool { return shingles[i].Similarity(shingles[j]) >= 0.8 }) {
				missed++
			}
			kept = append(kept, i)
		}
		t.Logf("%d of %d are dropped, and %d that are kept are copies too", len(originals), len(texts), missed)
		require.Less(t, 50*missed, len(originals))
	}
}

func TestCopiesAreFoundAmongPagesWithOneTemplate(t *testing.T) {
	t.Parallel()
	const pages, copies = 2000, 400
	random := rand.New(rand.NewPCG(1, 0))
	template := words(random, 170)
	var bodies, texts [][]string
	for range pages {
		bodies = append(bodies, words(random, 30))
	}
	for _, n := range random.Perm(pages)[:copies] {
		bodies = append(bodies, edited(random, bodies[n], 2+random.IntN(8)))
	}
	for _, body := range bodies {
		texts = append(texts, slices.Concat(template[:85], body, template[85:]))
	}
	originals, shingles := newProject(t).dedupNear(texts)
	t.Logf("%d of %d copies are found; two pages have a similarity of %.2f", len(originals), copies, shingles[0].Similarity(shingles[1]))
	require.GreaterOrEqual(t, len(originals), copies*98/100)
	require.GreaterOrEqual(t, slices.Min(slices.Collect(maps.Keys(originals))), pages)
}

func TestACopyStaysIfItsOriginalGoes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	recipe := func(first string) string {
		return "curate: {dedup: near}\ncorpora: [{name: a, path: a.jsonl, " + first + "}, {name: b, path: a.jsonl, optional: true}]"
	}
	kept := func(first string) []int64 {
		corpora := p.summarize(recipe(first))
		return []int64{corpora["a"].Kept, corpora["b"].Kept}
	}
	require.Equal(t, []int64{2, 1}, kept("score: {rubric: edu, min: 3}"), "b has what the score drops from a")
	require.Equal(t, []int64{3, 0}, kept("score: {rubric: edu, min: 1}"))

	require.NoError(t, disk.WriteBytes(filepath.Join(p.dir, "mumble.txt"), []byte("Do not mumble. End with Score: N.")))
	var rows []row
	for _, text := range testbed.Prose(1, 60) {
		rows = append(rows, row{Text: text})
	}
	p.write("a.jsonl", rows)
	corpora := p.summarize(recipe("optional: true, score: {prompt: mumble.txt}"))
	require.NotEmpty(t, corpora["a"].Stopped)
	require.Equal(t, []int64{0, 60}, []int64{corpora["a"].Kept, corpora["b"].Kept}, "b has all of a corpus that is stopped")
}

func TestACopyWithAnotherRubricIsComparedAfterTheScores(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const low, high = "Win the lottery today.", "Ice floats on water."
	p.write("a.jsonl", []row{{Text: low}, {Text: low, Kind: "ads"}, {Text: low, Kind: "ads"}, {Text: high}, {Text: high, Kind: "ads"}})
	p.summarize("curate: {dedup: exact}\ncorpora: [{name: a, path: a.jsonl, score: {rubric: edu, by: kind, when: {ads: {rubric: edu, min: 1}}}}]")
	reasons := map[string]string{}
	for _, drop := range p.exported("dropped/a.jsonl") {
		reasons[drop.ID] = drop.Reason
	}
	require.Equal(t, map[string]string{"0": "score", "2": "duplicate", "4": "duplicate"}, reasons)
}

func TestACorpusThatDedupWouldEmptyIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const whole, part = "{name: whole, path: a.jsonl}", "{name: part, path: a.jsonl, select: {field: id, in: ice}"
	_, err := p.Resolve(t.Context(), p.parse("curate: {dedup: exact}\ncorpora: ["+whole+", "+part+"}]"), false)
	require.ErrorContains(t, err, "corpora[1].path: whole reads the same source first, so dedup would drop all of part")
	for corpora, want := range map[string]int64{whole + ", " + part + ", exempt: dedup}": 3, part + "}, " + whole: 2} {
		got := p.summarize("curate: {dedup: exact}\ncorpora: [" + corpora + "]")
		require.Equal(t, []int64{want, 1}, []int64{got["whole"].Kept, got["part"].Kept})
	}
}
