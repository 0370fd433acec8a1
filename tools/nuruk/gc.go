package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"nuruk/infra/human"
	"nuruk/pipeline/gc"
)

type gcCmd struct {
	Keep   int           `default:"1" help:"How many successful runs of each recipe to keep, how many with a model, and how many that reached their training, besides its latest run and any that are going on."`
	Grace  time.Duration `default:"1h" help:"Spare what was written within this time of now, or of a run that can resume."`
	LLM    bool          `name:"llm" help:"Also remove the translations, scores and replies that no kept run needs. They cost GPU time to make again."`
	DryRun bool          `help:"Say what would be removed, and remove nothing."`
	JSON   bool          `help:"Print the result as JSON."`
}

func (c *gcCmd) Validate() error {
	if c.Keep < 1 || c.Grace < 0 {
		return errors.New("--keep must be at least 1, and --grace must not be negative")
	}
	return nil
}

func (c *gcCmd) Run(ctx context.Context, con *console) error {
	a, err := connectToRuns(ctx, con.log)
	if err != nil {
		return err
	}
	defer a.Close()
	report, err := gc.Run(ctx, a.Store,
		gc.Options{Keep: c.Keep, Grace: c.Grace, LLM: c.LLM, DryRun: c.DryRun, Paid: a.Kinds.Paid(), InUse: a.InUse})
	if err != nil {
		return err
	}
	for _, id := range report.Damaged {
		con.log.Warn(fmt.Sprintf("run %s is damaged, and is left as it is; see nuruk verify %[1]s", id))
	}
	verb := "Removed"
	if c.DryRun {
		verb = "Would remove"
	}
	line := fmt.Sprintf("%s %s (%s)", verb, plural(int(report.Objects), "object"), human.Bytes(report.Bytes))
	if len(report.Removed) > 0 {
		line += ", with the runs " + some(report.Removed, 20)
	}
	return con.result(c.JSON, report, fmt.Sprintf("%s.\nKept: %s", line, cmp.Or(some(report.Kept, 20), "no run")))
}
