package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nuruk/schemas/fieldpath"
	"nuruk/schemas/run"
)

// wanted is the recipe's paths. Those that it does not give are nil.
type wanted struct {
	documents, id fieldpath.Path
	text          []fieldpath.Path
	fields        map[string]fieldpath.Path
}

func (w *wanted) parse(reading run.Reading) (err error) {
	parse := func(text string) fieldpath.Path {
		path, problem := fieldpath.Parse(text)
		err = errors.Join(err, problem)
		return path
	}
	if reading.Documents != "" {
		w.documents = parse(reading.Documents)
	}
	w.id, w.fields = parse(cmp.Or(reading.ID, "id")), map[string]fieldpath.Path{}
	for _, text := range reading.Text {
		w.text = append(w.text, parse(text))
	}
	for _, name := range reading.Fields() {
		w.fields[name] = parse(name)
	}
	return err
}

// A layout says where a file's documents are, and the text in each.
type layout struct {
	shape     string
	documents fieldpath.Path
	text      []fieldpath.Path // all that they lead to, joined by newlines
}

func (l layout) form(format string, fields []fieldpath.Path) Form {
	form := Form{Format: format, Shape: l.shape, Text: strings.Join(spell(l.text), ", "), Fields: spell(fields)}
	if len(l.documents) > 0 {
		form.Documents = l.documents.String()
	}
	return form
}

func spell(paths []fieldpath.Path) (names []string) {
	for _, path := range paths {
		names = append(names, path.String())
	}
	return names
}

// shapes are those of known corpora, from public parsers of them.
var shapes = []layout{
	shape("NIKL Modu", "document[]", "paragraph[].form"),
	shape("NIKL Modu, spoken", "document[]", "utterance[].form"),
	shape("NIKL Modu, sentences", "document[]", "sentence[].form"),
	shape("AI-Hub web corpus, source", "SJML.text[]", "{title,subtitle,content}"),
	shape("AI-Hub web corpus, labelled", "named_entity[]", "{title,content}[].sentence"),
	shape("AI-Hub reading comprehension", "data[]", "paragraphs[].context"),
	shape("AI-Hub summaries", "documents[]", "text[][].sentence"),
	shape("AI-Hub books", "data[]", "text"),
	shape("AI-Hub judgments", "$", "facts.bsisFacts[]", "dcss.courtDcss[]", "close.cnclsns[]", "disposal.disposalcontent[]"),
}

func shape(name, documents string, text ...string) layout {
	l := layout{shape: name, documents: fieldpath.MustParse(documents)}
	for _, path := range text {
		l.text = append(l.text, fieldpath.MustParse(path))
	}
	return l
}

// fits reports whether any field is one that the layout takes text from.
func (l layout) fits(fields []fieldpath.Path) bool {
	return slices.ContainsFunc(l.text, func(text fieldpath.Path) bool {
		return slices.ContainsFunc(fields, slices.Concat(l.documents, text).Matches)
	})
}

// textNames are what a text field is called: plainly, or less so.
var textNames = []fieldpath.Step{{"text"}, {"content", "contents", "body", "document", "article", "본문", "내용", "텍스트"}}

// choose decides the layout from the recipe and a sample's string fields, and
// does not guess between candidates. With rows, each top-level value is a
// document unless a shape or the recipe says otherwise. Without, a path's first
// array holds the documents.
// size returns about how many bytes a field has, for comparing it with others.
func (w *wanted) choose(fields []fieldpath.Path, rows bool, size func(fieldpath.Path) int64) (layout, error) {
	if w.text != nil {
		return w.given(w.text, rows), nil
	}
	if w.documents != nil {
		var inner []fieldpath.Path
		for _, field := range fields {
			if n := len(w.documents); len(field) >= n && w.documents.Matches(field[:n]) {
				inner = append(inner, field[n:])
			}
		}
		slices.SortFunc(inner, func(a, b fieldpath.Path) int { return cmp.Compare(a.String(), b.String()) })
		fields, rows = slices.CompactFunc(inner, fieldpath.Path.Matches), true
	}
	// A name decides only for a field that each document has once.
	named := func(names fieldpath.Step) []fieldpath.Path {
		return slices.DeleteFunc(slices.Clone(fields), func(field fieldpath.Path) bool {
			_, inner := field.CutAtArray()
			if rows {
				inner = field
			}
			repeated, _ := inner.CutAtArray()
			return len(inner) == 0 || len(repeated) > 0 || !names.Has(inner[len(inner)-1][0])
		})
	}
	if top := slices.DeleteFunc(named(textNames[0]), func(p fieldpath.Path) bool { return len(p) > 1 }); rows && len(top) > 0 {
		return w.given(top[:1], rows), nil
	}
	if i := slices.IndexFunc(shapes, func(l layout) bool { return l.fits(fields) }); i >= 0 && w.documents == nil {
		return shapes[i], nil
	}
	candidates := slices.DeleteFunc(slices.Clone(fields), w.id.Matches)
	for _, names := range slices.Backward(textNames) {
		if found := named(names); len(found) > 0 {
			candidates = found
		}
	}
	// A name such as article may be a label's, beside a list that has the text.
	if len(candidates) == 1 && w.documents == nil && rows {
		for _, field := range fields {
			if list, _ := field.CutAtArray(); len(list) > 0 && size(field) > 5*size(candidates[0]) {
				candidates = append(candidates, field)
			}
		}
	}
	switch len(candidates) {
	case 1:
		return w.given(candidates, rows), nil
	case 0:
		return layout{}, errors.New("no field holds text; if one does further on, name it with text")
	}
	return layout{}, fmt.Errorf("it is not clear which field holds the text; set text to one or more of: %s", list(candidates))
}

func (w *wanted) given(text []fieldpath.Path, rows bool) layout {
	if w.documents != nil || rows {
		return layout{documents: w.documents, text: text}
	}
	var l layout
	l.documents, _ = text[0].CutAtArray()
	for _, path := range text {
		through, rest := path.CutAtArray()
		if through.String() != l.documents.String() {
			return layout{text: text} // they meet only at the top
		}
		l.text = append(l.text, rest)
	}
	return l
}

func list(fields []fieldpath.Path) string {
	names := spell(fields)
	if len(names) > 30 {
		names = append(names[:30], "...")
	}
	return strings.Join(names, ", ")
}

func noField(name string, present []fieldpath.Path) error {
	return fmt.Errorf("there is no field %q; there are: %s", name, list(present))
}
