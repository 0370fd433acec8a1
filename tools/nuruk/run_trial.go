package main

import (
	"context"
	"fmt"
	"io"

	"nuruk/infra/human"
	"nuruk/pipeline/trial"
	"nuruk/schemas/run"
	"nuruk/services/ingest"
)

func (c *runCmd) runTrial(ctx context.Context, con *console, documents int) error {
	if documents < 1 || documents > trial.MostDocuments {
		return usageError{fmt.Errorf("--trial must be from 1 to %s", human.Number(trial.MostDocuments))}
	}
	const rebuild = true // a trial shows what the stages do now, whatever dataset a training has kept
	a, r, whole, err := connectForRecipe(ctx, con.log, c.Recipe, rebuild)
	if err != nil {
		return err
	}
	defer a.Close()
	t := trial.Trial{Client: a.Client, Draw: ingest.Draw}
	spec, err := t.Spec(ctx, r, whole, documents)
	if err != nil {
		return err
	}
	defer a.Record(ctx)()
	report, err := t.Run(ctx, spec, con.display)
	if err := show(con, c.JSON, report, err, func(w io.Writer) { printTrial(w, spec, report) }); err != nil {
		return err
	}
	return failureOf(report.Summary)
}

func printTrial(w io.Writer, spec *run.Spec, report *trial.Report) {
	printDocuments(w, false, report.Samples...)
	printSummary(w, spec, report.Summary)
	p := report.Projection
	if p == nil {
		return
	}
	fmt.Fprintln(w, "\nProjected for the whole run:")
	t := newTable("<corpus", "drawn from", "documents", "kept", "tokens", "<also dropped in reading")
	for _, c := range p.Corpora {
		t.add(c.Name, human.Percent(c.Covered), human.Rough(c.Documents), human.Rough(c.Kept),
			unlessZero(c.Tokens, human.Rough), human.Counts(c.PassedOver))
	}
	t.print(w)
	for _, m := range p.LLM {
		fmt.Fprintf(w, "\nProjected work for %s:\n", m.Model)
		printLLMWork(w, m)
	}
	fmt.Fprintf(w, "\nThe stages that ask no LLM take up to about %s on one core.\n", human.Seconds(3600*p.CoreHours))
	if p.Untimed != nil {
		fmt.Fprintf(w, "That leaves out %v, whose results were already stored.\n", p.Untimed)
	}
	fmt.Fprintln(w, p.Caveat)
	fmt.Fprintf(w, "\nnuruk sample %s shows more of its documents. The whole run reuses its LLM replies.\n", report.Run)
}
