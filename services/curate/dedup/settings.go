package dedup

import (
	"maps"
	"slices"

	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// Settings returns those of a corpus whose stages are resolved, given the corpora before it.
func Settings(corpus *run.Corpus, before []run.Corpus, similarity float64) *run.Dedup {
	d := &run.Dedup{Similarity: similarity}
	var documents []artifact.Key
	for _, other := range before {
		if other.Dedup() != nil && corpus.ComparedWith(&other) {
			d.Earlier = append(d.Earlier, other.Name)
			documents = append(documents, keys.Outcome(&other))
		}
	}
	d.Against = artifact.KeyOf("earlier", d.Earlier, documents)
	for _, stage := range corpus.Stages {
		if t := stage.Threshold; t != nil && len(t.Rubrics) > 1 {
			if d.Apart == nil {
				d.Apart = map[string][]string{}
			}
			values := slices.AppendSeq(d.Apart[t.By], maps.Keys(t.Rubrics))
			values = slices.DeleteFunc(values, func(value string) bool { return value == "" }) // the default rubric
			slices.Sort(values)
			d.Apart[t.By] = slices.Compact(values)
		}
	}
	return d
}

// Covers reports whether an earlier corpus has every document of a later one, and treats it the same way.
// Dedup would then leave the later one empty.
func Covers(earlier, later *run.Corpus) bool {
	a, b := earlier.Reading, later.Reading
	sameTexts := a.Format == b.Format && a.Documents == b.Documents && slices.Equal(a.Text, b.Text)
	sameFilters := earlier.Curate.Filters == (run.Filters{}) || earlier.Curate.Filters == later.Curate.Filters
	sameStages := keys.Stages(earlier.Stages) == keys.Stages(later.Stages[:min(len(earlier.Stages), len(later.Stages))])
	mayBeStopped := earlier.Optional && len(earlier.LLMStages()) > 0
	if !sameTexts || !selectsAll(a.Select, b.Select) || !sameFilters || !sameStages || mayBeStopped {
		return false
	}
	files := map[string]bool{}
	for _, file := range earlier.Files {
		files[file.URL] = true
	}
	return len(later.Files) > 0 && !slices.ContainsFunc(later.Files, func(file run.File) bool { return !files[file.URL] })
}

// selectsAll reports whether one selection takes every record that another takes.
func selectsAll(wide, narrow *recipe.Select) bool {
	if wide == nil || narrow == nil {
		return wide == nil
	}
	missing := func(value string) bool { return !slices.Contains(wide.In, value) }
	values := wide.In == nil || narrow.In != nil && !slices.ContainsFunc(narrow.In, missing)
	least := wide.Min == nil || narrow.Min != nil && *narrow.Min >= *wide.Min
	most := wide.Max == nil || narrow.Max != nil && *narrow.Max <= *wide.Max
	share := wide.Fraction == nil || narrow.Fraction != nil && *narrow.Fraction <= *wide.Fraction
	return share && (wide.Field == "" || wide.Field == narrow.Field && values && least && most)
}
