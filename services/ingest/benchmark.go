package ingest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nuruk/infra/unorm"
	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/fieldpath"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

// These are the usual names of the parts of a benchmark's item. Those of the question are in order of preference.
var (
	questionNames = []string{"question", "questions", "질문", "문제"}
	passageNames  = []string{"paragraph", "passage", "context", "지문"}
	choiceName    = regexp.MustCompile(`(?i)^(choices|options|endings|보기|선택지|[A-E]|(choice|option|ending|alternative)[_ ]?[0-9A-E])$`)
)

// Benchmark lists the files of a benchmark, whose records are its questions.
func Benchmark(ctx context.Context, r *recipe.Recipe, b recipe.Benchmark) (run.QuestionSource, error) {
	files, _, err := List(ctx, pathOf(r, b.AsCorpus()), "")
	given := itemLayout{Reading: run.ReadingOf(&recipe.Recipe{}, b.AsCorpus()), Choices: b.Choices, Passage: b.Passage}
	return run.QuestionSource{
		Key:          keys.Questions(keys.Identities(files), given, keys.Ingest(given.Reading, run.File{})),
		KeyOfFormat1: keys.QuestionsOfFormat1(files, given.Reading, b.Choices),
		Files:        artifact.KeyOf("files", keys.Identities(files)),
		Read: func(ctx context.Context) (all []run.Question, err error) {
			for _, file := range files {
				found, err := given.filledIn(fieldsOf(ctx, file, given.Reading)).read(ctx, file)
				if err != nil {
					return nil, err
				}
				all = append(all, found...)
			}
			return all, nil
		},
	}, err
}

// fieldsOf returns those at the start of a file. Any fault in it shows when it is read.
func fieldsOf(ctx context.Context, file run.File, reading run.Reading) (fields []fieldpath.Path) {
	options := format.Options{Reading: reading, Found: func(form format.Form) {
		for _, name := range form.Fields {
			if path, err := fieldpath.Parse(name); err == nil {
				fields = append(fields, path)
			}
		}
	}}
	_ = Sample(ctx, []run.File{file}, options, func(record format.Record) bool { return record.Skipped != "" })
	return fields
}

// An itemLayout says where the parts of a benchmark's items are. Its Text is the question.
type itemLayout struct {
	run.Reading
	Choices []string `json:"choices"`
	Passage string   `json:"passage"`
}

// filledIn finds among a file's fields what the recipe leaves out. Each question is an item, however deep it lies.
func (l itemLayout) filledIn(fields []fieldpath.Path) itemLayout {
	var items fieldpath.Path // the recipe's paths have been checked
	if l.Documents != "" {
		items = fieldpath.MustParse(l.Documents)
	}
	if question := questionField(within(items, fields)); l.Text == nil && question != nil {
		l.Text = []string{question.String()}
	}
	if l.Text != nil {
		list := lastList(fieldpath.MustParse(l.Text[0]))
		if texts := relativeTo(list, l.Text); len(list) > 0 &&
			!slices.ContainsFunc(l.Text, func(text string) bool { return slices.Contains(texts, text) }) {
			items = slices.Concat(items, list)
			l.Documents, l.Text, l.Choices = items.String(), texts, relativeTo(list, l.Choices)
			l.Passage = relativeTo(list, []string{l.Passage})[0]
		}
	}
	var choices []string
	for _, field := range within(items, fields) {
		// The choices may lie beside the stem of the question, as in ARC.
		for n := 1; n <= min(len(field), 2); n++ {
			if choiceName.MatchString(strings.TrimSpace(field[n-1][0])) {
				choices = append(choices, field[:n].String())
				break
			}
		}
		if len(field) == 1 && fieldpath.Step(passageNames).Has(field[0][0]) {
			l.Passage = cmp.Or(l.Passage, field.String())
		}
	}
	if l.Choices == nil {
		l.Choices = slices.Compact(choices)
	}
	return l
}

// questionField returns the shallowest field with the likeliest name, or nil.
func questionField(fields []fieldpath.Path) (found fieldpath.Path) {
	for _, name := range questionNames {
		for _, field := range fields {
			names := slices.DeleteFunc(slices.Concat(field...), func(step string) bool { return step == fieldpath.Elements })
			if n := len(names); n > 1 && (names[n-1] == "stem" || names[n-1] == "text") {
				names = names[:n-1]
			}
			if len(names) > 0 && fieldpath.SameName(names[len(names)-1], name) && (found == nil || len(field) < len(found)) {
				found = field
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// lastList returns a path up to its last [].
func lastList(path fieldpath.Path) fieldpath.Path {
	for len(path) > 0 && !path[len(path)-1].Is(fieldpath.Elements) {
		path = path[:len(path)-1]
	}
	return path
}

// within returns the rest of each field that starts with a prefix.
func within(prefix fieldpath.Path, fields []fieldpath.Path) (inner []fieldpath.Path) {
	for _, field := range fields {
		if len(field) >= len(prefix) && prefix.Matches(field[:len(prefix)]) {
			inner = append(inner, field[len(prefix):])
		}
	}
	return inner
}

// relativeTo takes a prefix off those paths that have it.
func relativeTo(prefix fieldpath.Path, paths []string) []string {
	paths = slices.Clone(paths)
	for i, text := range paths {
		if path, err := fieldpath.Parse(text); err == nil {
			if inner := within(prefix, []fieldpath.Path{path}); inner != nil {
				paths[i] = inner[0].String()
			}
		}
	}
	return paths
}

// read refuses an unreadable record, since a question that is left out would never be looked for.
func (l itemLayout) read(ctx context.Context, file run.File) (all []run.Question, err error) {
	reading := l.Reading
	for _, path := range l.Choices {
		// A field has only the first value on its path, so the whole list is read.
		list, _, _ := strings.Cut(strings.ReplaceAll(path, "[*]", fieldpath.Elements), fieldpath.Elements)
		reading.Metadata = append(reading.Metadata, list)
	}
	choiceFields := reading.Metadata
	if l.Passage != "" {
		reading.Metadata = append(slices.Clone(choiceFields), l.Passage)
	}
	err = Read(ctx, file, format.Options{Reading: reading}, func(record format.Record) error {
		verdict := Judge(record, reading)
		if verdict.Drop.Reason == shard.Unreadable {
			return fmt.Errorf("%s: %s", verdict.Drop.Ref, verdict.Drop.Detail)
		} else if verdict.Drop.Reason != "" {
			return nil
		}
		doc := verdict.Keep
		q := run.Question{ID: cmp.Or(doc.ID, doc.String()), Text: doc.Text, Passage: unorm.Text(doc.Metadata.Value(l.Passage))}
		for _, field := range choiceFields {
			q.Choices = appendChoices(q.Choices, gjson.ParseBytes(doc.Metadata[field]))
		}
		all = append(all, q)
		return nil
	})
	return all, err
}

// quotedItem matches an item of a list that Python or JSON has written into a table's cell.
var quotedItem = regexp.MustCompile(`'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"`)

// appendChoices takes every value of a list or an object, or only its text if an object has one.
func appendChoices(choices []string, value gjson.Result) []string {
	text := strings.TrimSpace(value.String())
	switch {
	case value.Get("text").Exists() && value.IsObject():
		return appendChoices(choices, value.Get("text"))
	case value.IsArray() || value.IsObject():
		for _, inner := range value.ForEach {
			choices = appendChoices(choices, inner)
		}
	case strings.HasPrefix(text, `["`) && gjson.Valid(text):
		return appendChoices(choices, gjson.Parse(text))
	case (strings.HasPrefix(text, "['") || strings.HasPrefix(text, `["`)) && strings.HasSuffix(text, "]"):
		for _, item := range quotedItem.FindAllStringSubmatch(text, -1) {
			choices = append(choices, unorm.Text(valid(item[1]+item[2])))
		}
	case text != "":
		choices = append(choices, unorm.Text(valid(text)))
	}
	return choices
}
