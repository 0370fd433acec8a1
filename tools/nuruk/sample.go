package main

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/text/unicode/norm"

	"nuruk/pipeline/lineage"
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
	defer a.Close()
	docs, err := a.tracer(results).
		Examples(ctx, lineage.Sampling{Corpus: norm.NFC.String(c.Corpus), Reason: c.Reason, Count: int(c.Count), Seed: c.Seed})
	return show(con, c.JSON, docs, err, func(w io.Writer) {
		if len(docs) == 0 {
			fmt.Fprintf(w, "Run %s has no such document in a finished shard.\n", r.ID)
		}
		printDocuments(w, c.Full, docs...)
	})
}
