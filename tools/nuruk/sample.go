package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/export"
	"nuruk/infra/ledger"
)

type sampleCmd struct {
	ID     string `arg:"" optional:"" name:"run" help:"A run's id. The default is the latest."`
	Corpus string `help:"Only this corpus."`
	Reason string `help:"Only documents dropped for this reason, or kept for the others."`
	Count  uint   `short:"n" default:"2" help:"How many to show of the kept ones and of each reason (default: ${default})."`
	Seed   uint64 `help:"Another seed shows other documents."`
	Full   bool   `help:"Print whole texts, not only their starts."`
	JSON   bool   `help:"Print the documents, whole, as JSON."`
}

func (c *sampleCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.close()
	if c.Corpus = norm.NFC.String(c.Corpus); c.Corpus != "" && r.Corpus(c.Corpus) == nil {
		return usageError{fmt.Errorf("run %s has no corpus %q", r.ID, c.Corpus)}
	}
	var all []ledger.Example
	for _, corpus := range r.Corpora {
		if corpus.Name == cmp.Or(c.Corpus, corpus.Name) {
			examples, err := results.Examples(ctx, a.store, corpus.Name, ledger.Sampling{Reason: c.Reason, Count: int(c.Count), Seed: c.Seed})
			if err != nil {
				return err
			}
			all = append(all, examples...)
		}
	}
	if c.JSON {
		return export.JSON(con.out, all)
	}
	if len(all) == 0 {
		fmt.Fprintf(con.out, "Run %s has no such document in a finished shard.\n", r.ID)
	}
	for _, example := range all {
		c.print(con.out, example)
	}
	return nil
}

func (c *sampleCmd) print(w io.Writer, e ledger.Example) {
	heading := "kept"
	if !e.Kept {
		heading = strings.TrimSuffix(fmt.Sprintf("dropped as %s: %s", e.Reason, e.Detail), ": ")
	} else if e.Score != nil {
		heading += fmt.Sprintf(", with score %d", *e.Score)
	}
	fmt.Fprintln(w, printable(fmt.Sprintf("── %s %s %s", e.Corpus, e.Ref, heading)))
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width < 40 {
		width = 140
	}
	switch text, reply := c.shorten(e.Text), c.shorten(e.Reply); {
	case e.Original != "" && e.Text == "":
		sideBySide(w, c.shorten(e.Original), reply, (width-5)/2)
	case e.Original != "":
		sideBySide(w, c.shorten(e.Original), text, (width-5)/2)
		indented(w, "Judge: ", reply)
	default:
		indented(w, "", text)
		indented(w, "Judge: ", reply)
	}
	fmt.Fprintln(w)
}

func (c *sampleCmd) shorten(text string) string {
	if start := fmt.Sprintf("%.600s", text); !c.Full && start != text {
		text = start + "…"
	}
	return printable(text)
}

func indented(w io.Writer, label, text string) {
	if text != "" {
		fmt.Fprintln(w, "  "+label+strings.ReplaceAll(text, "\n", "\n  "))
	}
}
