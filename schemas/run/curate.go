package run

import (
	"context"
	"fmt"
	"slices"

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
	Language    string        `json:"language,omitzero"`
	MinScript   float64       `json:"min_script,omitzero"`
	MinLength   int           `json:"min_length,omitzero"`
	MaxLength   int           `json:"max_length,omitzero"`
	Repetition  float64       `json:"repetition,omitzero"`
	Symbols     float64       `json:"symbols,omitzero"`
	Encoding    float64       `json:"encoding,omitzero"`
	Boilerplate bool          `json:"boilerplate,omitzero"`
	BlockedURLs artifact.Blob `json:"blocked_urls,omitzero"` // the list's file
	URLField    string        `json:"url_field,omitzero"`
}

// A Benchmark is questions that no document may hold.
type Benchmark struct {
	Name      string        `json:"name"`
	Questions artifact.Blob `json:"questions"` // rows of [Question]
	Count     int           `json:"count"`
	// TooShort counts those that ordinary text would match, and so are not looked for.
	TooShort int `json:"too_short,omitzero"`
}

// Blobs lists what the result refers to.
func (b Benchmark) Blobs() []artifact.Blob { return []artifact.Blob{b.Questions} }

// Benchmarks returns those of the corpora, which have all or none.
func (s *Spec) Benchmarks() []Benchmark {
	for _, corpus := range s.Corpora {
		if corpus.Curate != nil && corpus.Curate.Benchmarks != nil {
			return corpus.Curate.Benchmarks
		}
	}
	return nil
}

// A Question is one item of a benchmark.
type Question struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitzero"`
}

// A QuestionSource is a benchmark that is found, and not yet read.
type QuestionSource struct {
	Key artifact.Key
	// Files stands for what the user gave, whichever version of nuruk reads it.
	Files artifact.Key
	Read  func(context.Context) ([]Question, error)
}

// Dedup says what a copy is, and where its original can be.
type Dedup struct {
	// Similarity is the least that near copies have. Zero takes only equal texts.
	Similarity float64 `json:"similarity,omitzero"`
	// Earlier names the corpora before this one that it is compared with.
	Earlier []string `json:"earlier,omitzero"`
	// Against stands for their documents.
	Against artifact.Key `json:"against,omitzero"`
}

// Dedup returns nil if the corpus keeps its copies.
func (c *Corpus) Dedup() *Dedup {
	if c.Curate == nil {
		return nil
	}
	return c.Curate.Dedup
}

// ComparedWith reports whether two corpora are bound for the same language in the same way,
// so that a document in both is a copy. A corpus that names no language may be in any.
func (c *Corpus) ComparedWith(other *Corpus) bool {
	if c.TranslatedTo() != "" || other.TranslatedTo() != "" {
		return c.TranslatedTo() == other.TranslatedTo()
	}
	return c.Language == other.Language || slices.Contains([]string{c.Language, other.Language}, "")
}

// A Signature is what dedup needs of a shard.
type Signature struct {
	Docs   artifact.Blob `json:"docs,omitzero"`
	Blocks artifact.Blob `json:"blocks,omitzero"` // lets one document be read without the rest
	Bands  artifact.Blob `json:"bands,omitzero"`  // hashes that copies are likely to share, in order
}

// Blobs lists what the result refers to.
func (s Signature) Blobs() []artifact.Blob { return []artifact.Blob{s.Docs, s.Blocks, s.Bands} }
