package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// Filters are cheap tests of one document at a time. true in their place turns on
// all that need no list, and false turns all off.
type Filters struct {
	// The least share of the letters that are in the script of the corpus's language, ko or en. Default: 0.1.
	Language *Limit `json:"language,omitzero"`
	// The fewest characters. Default: 20.
	MinLength *Limit `json:"min_length,omitzero"`
	// The most characters. Default: 2M.
	MaxLength *Limit `json:"max_length,omitzero"`
	// The most that repeats earlier text of the document, as a share. Default: 0.7.
	Repetition *Limit `json:"repetition,omitzero"`
	// The most that is neither a letter, a digit nor a space, as a share. Default: 0.5.
	Symbols *Limit `json:"symbols,omitzero"`
	// The most that was decoded wrongly, as a share. Default: 0.01.
	Encoding *Limit `json:"encoding,omitzero"`
	// Drops menus and lists of links, which it knows by their short lines with no sentence. For ko and en corpora.
	Lines *bool `json:"lines,omitzero"`
	// Takes out bylines, copyright notices and the like, and keeps the rest of the document.
	Boilerplate *bool `json:"boilerplate,omitzero"`
	// A file with a regular expression on each line, or false. A line that one matches is taken out.
	BoilerplatePatterns *File `json:"boilerplate_patterns,omitzero"`
	// A file with a word or a phrase on each line, or false. A document that has one is dropped.
	BlockedWords *File `json:"blocked_words,omitzero"`
	// A file with a host or the start of an address on each line, or false.
	BlockedURLs *File `json:"blocked_urls,omitzero"`
	// The column or JSON path of a document's address. Default: url.
	URLField string `json:"url_field,omitzero"`
}

func (f *Filters) setScalar(text string) error {
	on, is := parseSwitch(text)
	if !is {
		return fmt.Errorf("must be true, false or keys with values, not %q", text)
	}
	limit := &Limit{usual: on}
	*f = Filters{
		Language: limit, MinLength: limit, MaxLength: limit, Repetition: limit, Symbols: limit, Encoding: limit,
		Lines: &on, Boilerplate: &on,
	}
	if !on {
		f.BoilerplatePatterns, f.BlockedWords, f.BlockedURLs = new(File), new(File), new(File)
	}
	return nil
}

// JSONSchemaExtend adds the short spelling.
func (Filters) JSONSchemaExtend(s *jsonschema.Schema) { orElse(s, "boolean") }

func parseSwitch(text string) (on, is bool) {
	on = strings.EqualFold(text, "true")
	return on, on || strings.EqualFold(text, "false")
}

// A Limit is a filter's number, or true for the usual one, or false.
type Limit struct {
	usual bool
	value float64
}

func (l *Limit) setScalar(text string) (err error) {
	var count Count
	if on, is := parseSwitch(text); is {
		l.usual = on
	} else if count.setScalar(text) == nil {
		l.value = float64(count)
	} else if l.value, err = strconv.ParseFloat(text, 64); err != nil || !(l.value >= 0 && l.value < 1e18) {
		return fmt.Errorf("must be true, false or a number, not %q", text)
	}
	if l.value == 0 && !strings.EqualFold(text, "false") && !l.usual {
		return errors.New("must be above zero; false turns it off")
	}
	return nil
}

// JSONSchema describes the spellings.
func (Limit) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		OneOf: []*jsonschema.Schema{{Type: "boolean"}, {Type: "number"}, {Type: "string", Pattern: countPattern}},
	}
}

// Or returns the limit, which is zero if the filter is off.
func (l *Limit) Or(usual float64) float64 {
	if l == nil {
		return 0
	} else if l.usual {
		return usual
	}
	return l.value
}

// A File is a path, which is empty if it was given as false.
type File string

func (f *File) setScalar(text string) error {
	if on, is := parseSwitch(text); on || text == "" {
		return fmt.Errorf("must be a file's path or false, not %q", text)
	} else if !is {
		*f = File(text)
	}
	return nil
}

// JSONSchema describes both spellings.
func (File) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "string"}, {Const: false}}}
}

// FiltersOf returns a corpus's filters: its own, and the recipe's where it gives none.
// URLField is empty unless it has a block list.
func (r *Recipe) FiltersOf(c Corpus) Filters {
	own, all := cmp.Or(c.Filters, &Filters{}), cmp.Or(cmp.Or(r.Curate, &Curate{}).Filters, &Filters{})
	f := Filters{
		Language:            cmp.Or(own.Language, all.Language),
		MinLength:           cmp.Or(own.MinLength, all.MinLength),
		MaxLength:           cmp.Or(own.MaxLength, all.MaxLength),
		Repetition:          cmp.Or(own.Repetition, all.Repetition),
		Symbols:             cmp.Or(own.Symbols, all.Symbols),
		Encoding:            cmp.Or(own.Encoding, all.Encoding),
		Lines:               cmp.Or(own.Lines, all.Lines, new(false)),
		Boilerplate:         cmp.Or(own.Boilerplate, all.Boilerplate, new(false)),
		BoilerplatePatterns: cmp.Or(own.BoilerplatePatterns, all.BoilerplatePatterns, new(File)),
		BlockedWords:        cmp.Or(own.BlockedWords, all.BlockedWords, new(File)),
		BlockedURLs:         cmp.Or(own.BlockedURLs, all.BlockedURLs, new(File)),
	}
	if c.Language != "ko" && c.Language != "en" {
		f.Language, f.Lines = nil, new(false)
	}
	if *f.BlockedURLs != "" {
		f.URLField = cmp.Or(own.URLField, all.URLField, "url")
	}
	return f
}

func (v *validator) filters(place string, f *Filters) {
	if f == nil {
		return
	}
	share := func(key string, limit *Limit) {
		v.require(limit.Or(0) <= 1, place+"."+key, "is a share, and must be at most 1")
	}
	share("language", f.Language)
	share("repetition", f.Repetition)
	share("symbols", f.Symbols)
	share("encoding", f.Encoding)
	v.require(f.MaxLength.Or(0) == 0 || f.MinLength.Or(0) <= f.MaxLength.Or(0), place+".max_length", "is below min_length")
	v.fieldPaths(place+".url_field", cmp.Or(f.URLField, "url"))
}
