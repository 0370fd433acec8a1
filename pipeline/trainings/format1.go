package trainings

import (
	"maps"
	"slices"

	"nuruk/pipeline/pii"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// asInFormat1 returns a spec as a build of format 1 would have resolved its recipe. A spec of that format
// does not say what the user gave, so this is how an upgrade is told from an edit.
func asInFormat1(spec, old *run.Spec) *run.Spec {
	earlier := *spec
	earlier.Corpora = slices.Clone(spec.Corpora)
	for i, corpus := range earlier.Corpora {
		if corpus.Curate == nil {
			continue
		}
		curate := *corpus.Curate
		if spec.Given["curate.filters.lines"]+spec.Given[recipe.CorpusPlace(i, "filters.lines")] == "" {
			curate.Filters.Lines = false // filters: true did not include it
		}
		curate.Placeholders = maps.Clone(curate.Placeholders)
		delete(curate.Placeholders, pii.Passport)
		delete(curate.Placeholders, pii.Licence)
		curate.Benchmarks = slices.Clone(curate.Benchmarks)
		for n, benchmark := range curate.Benchmarks {
			for _, was := range old.Benchmarks() {
				if was.Name == benchmark.Name && (was.Questions == benchmark.Questions || was.Questions == benchmark.Format1) {
					curate.Benchmarks[n] = was
				}
			}
		}
		earlier.Corpora[i].Curate = &curate
	}
	return &earlier
}
