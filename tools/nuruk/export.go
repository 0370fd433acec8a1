package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"nuruk/pipeline/export"
	"nuruk/schemas/run"
)

type exportCmd struct {
	ID   string             `arg:"" optional:"" name:"run" help:"A run's id. The default is the latest."`
	Out  string             `default:"out" placeholder:"DIR" help:"Where to write the dataset, the model and summary.json (default: ${default})."`
	Text *export.TextFormat `enum:"jsonl,parquet" placeholder:"FORMAT" help:"Also write the kept text to text/, as jsonl or parquet."`
	JSON bool               `help:"Print the summary as JSON."`
}

func (c *exportCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.Close()
	if err := results.Damage(); err != nil {
		return fmt.Errorf("run %s is damaged: %w", r.ID, err)
	}
	out, err := openOut(c.Out, r.Spec, *cmp.Or(c.Text, new(export.TextFormat)))
	if err != nil {
		return err
	}
	defer out.Close()
	summary := results.Summary()
	if err := out.Write(ctx, a.Store, results, nil); err != nil {
		return err
	}
	if err := out.WriteSummary(&summary); err != nil {
		return err
	}
	warnOfOtherRuns(con, c.Out, summary)
	err = show(con, c.JSON, summary, nil, func(w io.Writer) { printSummary(w, r.Spec, summary) })
	if results.Blend == nil {
		return fmt.Errorf("run %s has no dataset (its state is %s), so only its summary and drops are in %s", r.ID,
			summary.State, c.Out)
	}
	return err
}

func openOut(dir string, spec *run.Spec, text export.TextFormat) (*export.Out, error) {
	out, err := export.OpenOut(dir, spec, text)
	if err != nil {
		return nil, usageError{fmt.Errorf("--out: %w", err)}
	}
	return out, nil
}

func warnOfOtherRuns(con *console, dir string, summary run.Summary) {
	for _, part := range slices.Sorted(maps.Keys(summary.LeftBy)) {
		con.log.Warn(fmt.Sprintf("%s/ is not this run's; it was left by %s", filepath.Join(dir, part), summary.LeftBy[part]))
	}
}
