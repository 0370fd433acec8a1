package export

import (
	"cmp"
	_ "embed"
	"io"
	"strings"
	"text/template"
	"unicode"

	"nuruk/infra/human"
	"nuruk/pipeline/report"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/run"
)

// CardFile describes the dataset. It names its run, so it stays outside the dataset's folder, whose bytes do not.
const CardFile = "dataset-card.md"

//go:embed card.md
var cardTemplate string

type card struct {
	*run.Spec
	Summary   run.Summary
	Languages map[string]int64 // tokens
	Files     map[string]stamp
}

// cardFile is given the files that have been written, for their checksums.
func cardFile(results *runstore.Results, written map[string]stamp) File {
	c := card{Spec: results.Spec, Summary: results.Summary(), Languages: map[string]int64{}, Files: written}
	for _, corpus := range c.Corpora {
		c.Languages[cmp.Or(corpus.FinalLanguage(), "not given")] += results.Corpora[corpus.Name].Tokens
	}
	page := template.Must(template.New("").Funcs(template.FuncMap{
		"text":      markdownText,
		"fenced":    markdownBlock,
		"counts":    human.Counts,
		"number":    human.Number[int64],
		"percent":   human.Percent,
		"bytes":     human.Bytes[int64],
		"findings":  report.Describe,
		"settings":  report.Flatten,
		"multiline": func(text string) bool { return strings.Contains(text, "\n") },
	}).Parse(cardTemplate))
	return File{Path: CardFile, Key: "card", Write: func(w io.Writer) error { return page.Execute(w, c) }}
}

// markdownText keeps a text from being read as markup, or leaving its cell.
func markdownText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			r = ' '
		} else if strings.ContainsRune("\\`*[]<>|&~", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

func markdownBlock(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence
}
