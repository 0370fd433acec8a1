package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nuruk/infra/human"
	"nuruk/pipeline/gc"
	"nuruk/services/trainlaunch"
)

type gcCmd struct {
	Keep     int           `default:"1" help:"How many successful runs of each recipe to keep, how many with a model, and how many that reached their training, besides its latest run and any that are going on."`
	Grace    time.Duration `default:"1h" help:"Spare what was written within this time of now, or of a run that can resume."`
	LLM      bool          `name:"llm" help:"Also remove the translations, scores and replies that no kept run needs. They cost GPU time to make again."`
	Workdirs bool          `help:"Also remove from the workdirs the staged datasets and finished trainings that no kept run needs."`
	DryRun   bool          `help:"Say what would be removed, and remove nothing."`
	JSON     bool          `help:"Print the result as JSON."`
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
	workdirs := trainlaunch.WorkdirGC{Grace: c.Grace, DryRun: c.DryRun}
	if c.Workdirs {
		if err := workdirs.Survey(ctx, a.Store); err != nil {
			return err
		}
	}
	report, err := gc.Run(ctx, a.Store,
		gc.Options{Keep: c.Keep, Grace: c.Grace, LLM: c.LLM, DryRun: c.DryRun, Paid: a.Kinds.Paid(), InUse: a.InUse})
	if err != nil {
		return err
	}
	for _, id := range report.Damaged {
		con.log.Warn(fmt.Sprintf("run %s is damaged, and is left as it is; see nuruk verify %[1]s", id))
	}
	swept, err := workdirs.Sweep(report.Removed)
	if err != nil {
		return err
	}
	verb := "Removed"
	if c.DryRun {
		verb = "Would remove"
	}
	line := fmt.Sprintf("%s %s (%s)", verb, plural(int(report.Objects), "object"), human.Bytes(report.Bytes))
	if len(report.Removed) > 0 {
		line += ", with the runs " + some(report.Removed, 20)
	}
	lines := []string{line + "."}
	for _, folder := range swept.Removed {
		lines = append(lines, fmt.Sprintf("%s %s (%s).", verb, folder.Path, human.Bytes(folder.Bytes)))
	}
	for _, folder := range swept.Resumable {
		lines = append(lines, fmt.Sprintf("Spared %s (%s), a training that can resume; remove it yourself to give it up.",
			folder.Path, human.Bytes(folder.Bytes)))
	}
	lines = append(lines, "Kept: "+cmp.Or(some(report.Kept, 20), "no run"))
	return con.result(c.JSON, struct {
		gc.Report
		trainlaunch.Swept
	}{report, swept}, strings.Join(lines, "\n"))
}
