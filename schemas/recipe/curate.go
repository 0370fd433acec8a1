package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// Curate cleans every corpus before any LLM stage. Each part is off unless it is given.
type Curate struct {
	// exact drops a document whose text has come before; near also one that is much like an earlier one.
	Dedup string `json:"dedup,omitzero" jsonschema:"enum=exact,enum=near"`
	// The share of their shingles that two documents must have in common to be near copies. Default: 0.8.
	Similarity *float64 `json:"similarity,omitzero"`
	// Takes out the lines that more than this many documents of a corpus have.
	RepeatedLines *int `json:"repeated_lines,omitzero"`
	// mask puts placeholders for personal numbers and addresses.
	PII     string   `json:"pii,omitzero" jsonschema:"enum=mask"`
	Filters *Filters `json:"filters,omitzero"`
	// Benchmark files whose questions no document may hold, besides those of the tasks. true takes the tasks alone.
	Decontaminate Benchmarks `json:"decontaminate,omitzero"`
	// The lm-eval tasks to decontaminate against. Default: those of eval.
	Tasks []string `json:"tasks,omitzero"`
}

// The parts of curate that a corpus can be exempt from.
const (
	Dedup         = "dedup"
	RepeatedLines = "repeated_lines"
	PII           = "pii"
	Decontaminate = "decontaminate"
)

// Benchmarks is a list, which may be written as its only item, or as true for an empty one.
type Benchmarks []Benchmark

func (b *Benchmarks) setScalar(text string) error {
	if text == "" {
		return errors.New("is empty")
	}
	if on, is := parseSwitch(text); !is {
		*b = Benchmarks{{Path: text}}
	} else if on {
		*b = Benchmarks{}
	}
	return nil
}

// JSONSchemaExtend adds the short spellings.
func (Benchmarks) JSONSchemaExtend(s *jsonschema.Schema) { orElse(s, "boolean", "string") }

// A Benchmark is a file of questions, in any form that a corpus can have. It may be written as its path.
type Benchmark struct {
	Path string `json:"path"`
	// What its hits are counted under. Default: the file's name.
	Name string `json:"name,omitzero"`
	// The columns or JSON paths of a question. Default: question, at any depth, or else as for a corpus.
	Text Strings `json:"text,omitzero"`
	// The columns or JSON paths of its choices. Default: choices, options, or A to E.
	Choices Strings `json:"choices,omitzero"`
	// The column or JSON path of the passage that a question is about. Default: paragraph, passage or context.
	Passage string `json:"passage,omitzero"`
	// As for a corpus.
	Documents string `json:"documents,omitzero"`
	Format    string `json:"format,omitzero" jsonschema:"enum=jsonl,enum=json,enum=csv,enum=tsv,enum=text,enum=lines"`
	Quoting   *bool  `json:"quoting,omitzero"`
	Encoding  string `json:"encoding,omitzero"`
}

func (b *Benchmark) setScalar(text string) error {
	b.Path = text
	if text == "" {
		return errors.New("is empty")
	}
	return nil
}

// JSONSchemaExtend adds the short spelling.
func (Benchmark) JSONSchemaExtend(s *jsonschema.Schema) { orElse(s, "string") }

// AsCorpus returns a corpus that is read in the same way.
func (b Benchmark) AsCorpus() Corpus {
	return Corpus{
		Path:      b.Path,
		Text:      b.Text,
		Documents: b.Documents,
		Format:    b.Format,
		Quoting:   b.Quoting,
		Encoding:  strings.ToLower(b.Encoding),
	}
}

// orElse lets a value also be of some plain types.
func orElse(s *jsonschema.Schema, types ...string) {
	*s = jsonschema.Schema{Description: s.Description, OneOf: []*jsonschema.Schema{new(*s)}}
	s.OneOf[0].Description = ""
	for _, t := range types {
		s.OneOf = append(s.OneOf, &jsonschema.Schema{Type: t})
	}
}

func (c *Curate) setDefaults(eval *Eval) {
	if c.Dedup == "near" {
		c.Similarity = cmp.Or(c.Similarity, new(0.8))
	}
	if c.Decontaminate != nil && c.Tasks == nil && eval != nil {
		c.Tasks = eval.Tasks
	}
	for i, b := range c.Decontaminate {
		file, _, _ := strings.Cut(path.Base(b.Path), "?")
		stem, _, _ := strings.Cut(file, ".")
		if strings.Trim(stem, "*") == "" {
			stem = path.Base(path.Dir(b.Path))
		}
		c.Decontaminate[i].Name = cmp.Or(b.Name, stem)
	}
}

// BenchmarkPlace returns the place of benchmark i.
func BenchmarkPlace(i int) string { return fmt.Sprintf("curate.decontaminate[%d]", i) }

func (v *validator) curate(c *Curate) {
	if c.Dedup != "" {
		v.oneOf("curate.dedup", c.Dedup, "exact", "near")
	}
	if c.PII != "" {
		v.oneOf("curate.pii", c.PII, "mask")
	}
	if c.Similarity != nil && v.require(c.Dedup == "near", "curate.similarity", "needs dedup: near") {
		v.require(*c.Similarity >= 0.5 && *c.Similarity <= 1, "curate.similarity", "must be from 0.5 to 1")
	}
	v.require(c.RepeatedLines == nil || *c.RepeatedLines > 0, "curate.repeated_lines", "must be at least 1")
	v.filters("curate.filters", c.Filters)
	v.require(c.Decontaminate == nil || len(c.Decontaminate)+len(c.Tasks) > 0, "curate.decontaminate",
		"has nothing to match; name benchmark files, or give the recipe eval tasks")
	for i, task := range c.Tasks {
		if v.lines["curate.tasks"] > 0 {
			v.name(fmt.Sprintf("curate.tasks[%d]", i), task)
		}
	}
	names := slices.Clone(c.Tasks)
	for i, b := range c.Decontaminate {
		at := func(key string) string { return BenchmarkPlace(i) + "." + key }
		v.required(at("path"), b.Path)
		v.reading(at, b.AsCorpus())
		v.fieldPaths(at("choices"), b.Choices...)
		v.fieldPaths(at("passage"), cmp.Or(b.Passage, "$"))
		v.require(!slices.Contains(names, b.Name), at("name"),
			"%q already names a task or a benchmark; give {path: ..., name: ...}", b.Name)
		names = append(names, b.Name)
	}
}
