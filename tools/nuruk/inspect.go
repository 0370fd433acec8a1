package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"nuruk/infra/human"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest"
	"nuruk/services/ingest/format"
)

type inspectCmd struct {
	Path         string `arg:"" help:"A file, folder, glob or URL, as in a recipe."`
	readingFlags `embed:""`
	Count        int  `short:"n" default:"3" help:"How many records to show."`
	JSON         bool `help:"Print it as JSON, with the documents whole."`
}

// An inspection is what the start of a corpus looks like to ingest.
type inspection struct {
	Files     int              `json:"files"`
	Bytes     int64            `json:"bytes"`
	Skipped   []string         `json:"skipped"`
	Forms     []format.Form    `json:"forms"`
	Documents []shard.Document `json:"documents"`
	Dropped   []shard.Drop     `json:"dropped"`
}

func (c *inspectCmd) Run(ctx context.Context, con *console) error {
	corpus, err := c.corpus(c.Path)
	if err != nil {
		return err
	}
	files, skipped, err := ingest.List(ctx, corpus.Path, "")
	if err != nil {
		return usageError{err}
	}
	in := inspection{Files: len(files), Skipped: skipped}
	for _, file := range files {
		in.Bytes += file.Size
	}
	reading := run.ReadingOf(&recipe.Recipe{}, corpus)
	options := format.Options{Reading: reading, Found: func(form format.Form) { in.Forms = append(in.Forms, form) }}
	readErr := ingest.Sample(ctx, files, options, func(record format.Record) bool {
		switch verdict := ingest.Judge(record, reading); verdict.Drop.Reason {
		case "":
			in.Documents = append(in.Documents, verdict.Keep)
		case shard.NotData:
			in.Skipped = append(in.Skipped, fmt.Sprintf("%s (%s)", verdict.Drop.Source, verdict.Drop.Detail))
		default:
			in.Dropped = append(in.Dropped, verdict.Drop)
		}
		return len(in.Documents)+len(in.Dropped) < c.Count
	})
	return cmp.Or(readErr, show(con, c.JSON, in, nil, in.print))
}

func (in *inspection) print(w io.Writer) {
	fmt.Fprintf(w, "Files: %s, %s\n", human.Number(in.Files), human.Bytes(in.Bytes))
	if len(in.Skipped) > 0 {
		fmt.Fprintf(w, "Skipped: %s\n", human.Printable(some(in.Skipped, 10)))
	}
	for _, form := range in.Forms {
		fmt.Fprintf(w, "\n%s\n", human.Printable(form.Source))
		for _, line := range [][2]string{
			{"form", strings.Join(append(form.Layers, form.Format), " > ")}, {"encoding", form.Encoding}, {"shape", form.Shape},
			{"documents", form.Documents}, {"text", form.Text}, {"fields", some(form.Fields, 30)}, {"notice", form.Notice},
		} {
			if line[1] != "" {
				fmt.Fprintf(w, "  %-10s %s\n", line[0], human.Printable(line[1]))
			}
		}
	}
	for _, doc := range in.Documents {
		about := doc.String()
		if doc.ID != "" {
			about += ", id " + doc.ID
		}
		fmt.Fprintf(w, "\n%s, %s\n", human.Printable(about), human.Bytes(len(doc.Text)))
		indented(w, "", human.Printable(human.Start(doc.Text, 300)))
	}
	for _, drop := range in.Dropped {
		fmt.Fprintf(w, "\n%s\n",
			human.Printable(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", drop.Ref, drop.Reason, drop.Detail), ": ")))
	}
}
