package format

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"strings"
)

var (
	docAttribute = regexp.MustCompile(`(\w+)="([^"]*)"`)
	// wikiextractor escapes these three alone.
	wikiEntities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// readWikiextractor takes what lies between the lines <doc id=...> and </doc>.
func (r *reader) readWikiextractor(s stream) error {
	r.found(s, Form{Format: "wikiextractor", Fields: []string{"id", "url", "title"}})
	lines := newScanner(s, splitLines)
	var fields map[string]string // nil between documents
	var text []byte
	var number, start int64
	for lines.Scan() {
		number++
		switch line := bytes.TrimSpace(lines.Bytes()); {
		case bytes.HasPrefix(line, []byte("<doc id=")) && fields != nil:
			return corrupt(fmt.Errorf("the document at line %d has no </doc>", start))
		case bytes.HasPrefix(line, []byte("<doc id=")):
			fields, text, start = map[string]string{}, text[:0], number
			for _, attribute := range docAttribute.FindAllSubmatch(line, -1) {
				fields[string(attribute[1])] = html.UnescapeString(string(attribute[2]))
			}
		case fields == nil && len(line) > 0:
			return corrupt(fmt.Errorf("line %d is outside any <doc>", number))
		case string(line) == "</doc>":
			record := textRecord([]byte(wikiEntities.Replace(string(bytes.TrimSpace(text)))))
			if record.Text == fields["title"] { // a redirect, or a page of nothing but templates
				record.Text = ""
			}
			r.addStrings(&record, func(name string) string { return fields[name] })
			if err := r.record(s, start, record); err != nil {
				return err
			}
			fields = nil
		case len(text) > MaxRecord:
			return fmt.Errorf("line %d: %w", start, errTooLarge)
		case fields != nil:
			text = append(text, lines.Bytes()...)
		}
	}
	if err := lines.finish("line", number); err != nil || fields == nil {
		return err
	}
	return corrupt(fmt.Errorf("it ends inside the document at line %d", start))
}

// wikiTextTitle starts an article of the WikiText corpora. The spaces at both ends tell it from other wiki markup.
var wikiTextTitle = regexp.MustCompile(`^ = [^=].* = \r?\n`)

// readWikiText starts a document at each title that follows a blank line.
func (r *reader) readWikiText(s stream) error {
	r.found(s, Form{Format: "wikitext"})
	lines := newScanner(s, splitLines)
	var text []byte
	var number, start int64
	flush := func() error {
		article := bytes.TrimSpace(text)
		if len(article) == 0 {
			return nil
		}
		return r.record(s, start, textRecord(article))
	}
	for afterBlank := true; lines.Scan(); afterBlank = len(bytes.TrimSpace(lines.Bytes())) == 0 {
		number++
		if afterBlank && wikiTextTitle.Match(lines.Bytes()) {
			if err := flush(); err != nil {
				return err
			}
			text, start = text[:0], number
		}
		if text = append(text, lines.Bytes()...); len(text) > MaxRecord {
			return fmt.Errorf("line %d: %w", start, errTooLarge)
		}
	}
	if err := lines.finish("line", number); err != nil {
		return err
	}
	return flush()
}
