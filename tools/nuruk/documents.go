package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"nuruk/infra/human"
	"nuruk/pipeline/lineage"
)

func printDocuments(w io.Writer, full bool, docs ...lineage.Document) {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width < 40 {
		width = 140
	}
	shorten := func(text string) string {
		if !full {
			text = human.Start(text, 600)
		}
		return human.Printable(text)
	}
	for _, doc := range docs {
		fmt.Fprintln(w, "──", human.Printable(fate(doc)))
		if doc.Survivor != nil {
			fmt.Fprintln(w, "   The first of its copies:", human.Printable(fate(*doc.Survivor)))
		}
		switch text, reply := shorten(doc.Text), shorten(doc.Reply); {
		case doc.Original != "" && doc.Text == "":
			sideBySide(w, shorten(doc.Original), reply, (width-5)/2)
		case doc.Original != "":
			sideBySide(w, shorten(doc.Original), text, (width-5)/2)
			indented(w, "Judge: ", reply)
		default:
			indented(w, "", text)
			indented(w, "Judge: ", reply)
		}
		for _, line := range doc.Removed {
			indented(w, "Taken out as "+line.Reason+": ", shorten(line.Text))
		}
		fmt.Fprintln(w)
	}
}

// fate names a document, and says what became of it.
func fate(doc lineage.Document) string {
	name := doc.Corpus + " " + doc.String()
	if doc.ID != "" {
		name += " (" + doc.ID + ")"
	}
	if doc.Version != "" {
		name += ", version " + doc.Version + ","
	}
	if !doc.Kept {
		return strings.TrimSuffix(fmt.Sprintf("%s dropped as %s: %s", name, doc.Reason, doc.Detail), ": ")
	}
	name += " kept" + unlessNil(", with score %g", doc.Score)
	if doc.ByStudent {
		name += " from the student"
	}
	if at := doc.At; at != nil {
		name += fmt.Sprintf(": %s tokens from %d in %s.bin", human.Number(at.Tokens), at.FileOffset, at.File)
	}
	return name
}

func indented(w io.Writer, label, text string) {
	if text != "" {
		fmt.Fprintln(w, "  "+label+strings.ReplaceAll(text, "\n", "\n  "))
	}
}
