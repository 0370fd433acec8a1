package run

import (
	"fmt"

	"nuruk/schemas/artifact"
)

// Curate holds the settings of the curate service for one corpus.
type Curate struct {
	Cleaning
	Dedup *Dedup `json:"dedup,omitzero"`
}

// Steps says what is done, for a person.
func (c *Curate) Steps() (steps []string) {
	add := func(on bool, format string, args ...any) {
		if on {
			steps = append(steps, fmt.Sprintf(format, args...))
		}
	}
	f := c.Filters
	add(f.Boilerplate, "boilerplate taken out")
	add(f.BoilerplatePatterns.Size > 0, "lines taken out by a list of patterns")
	add(f.BlockedWords.Size > 0, "a word block list")
	add(f.Lines, "menus dropped")
	add(f.BlockedURLs.Size > 0, "a URL block list")
	add(f.MinLength > 0, "at least %d characters", f.MinLength)
	add(f.MaxLength > 0, "at most %d characters", f.MaxLength)
	add(f.Encoding > 0, "at most %g decoded wrongly", f.Encoding)
	add(f.Symbols > 0, "at most %g symbols", f.Symbols)
	add(f.Repetition > 0, "at most %g repeated", f.Repetition)
	add(f.Language != "", "at least %g in the script of %s", f.MinScript, f.Language)
	add(c.Benchmarks != nil, "decontaminated")
	add(c.Placeholders != nil, "personal data masked")
	if d := c.Dedup; d != nil {
		add(d.Similarity == 0, "exact copies dropped")
		add(d.Similarity > 0, "copies dropped from a similarity of %g", d.Similarity)
	}
	return steps
}

// Cleaning is what is done to each document by itself.
type Cleaning struct {
	Filters Filters `json:"filters,omitzero"`
	// Placeholders has one for each kind of personal data, if that is masked.
	Placeholders map[string]string `json:"placeholders,omitzero"`
	Benchmarks   []Benchmark       `json:"benchmarks,omitzero"`
}

// Idle reports whether it would leave every document as it is.
func (c Cleaning) Idle() bool {
	return c.Filters == (Filters{}) && c.Placeholders == nil && c.Benchmarks == nil
}

// Filters holds the limits of the recipe's filters. Zero is off.
type Filters struct {
	Language    string  `json:"language,omitzero"`
	MinScript   float64 `json:"min_script,omitzero"`
	MinLength   int     `json:"min_length,omitzero"`
	MaxLength   int     `json:"max_length,omitzero"`
	Repetition  float64 `json:"repetition,omitzero"`
	Symbols     float64 `json:"symbols,omitzero"`
	Encoding    float64 `json:"encoding,omitzero"`
	Boilerplate bool    `json:"boilerplate,omitzero"`
	Lines       bool    `json:"lines,omitzero"`
	// These are the files of the user's lists.
	BoilerplatePatterns artifact.Blob `json:"boilerplate_patterns,omitzero"`
	BlockedWords        artifact.Blob `json:"blocked_words,omitzero"`
	BlockedURLs         artifact.Blob `json:"blocked_urls,omitzero"`
	URLField            string        `json:"url_field,omitzero"`
}
