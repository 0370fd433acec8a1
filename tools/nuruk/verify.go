package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nuruk/infra/human"
	"nuruk/pipeline/export"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/verify"
	"nuruk/schemas/run"
)

type verifyCmd struct {
	ID     string `arg:"" optional:"" name:"run" help:"A run's id. The default is the latest."`
	Out    string `placeholder:"DIR" help:"A folder that the run was exported to, to check as well."`
	Repair bool   `default:"true" negatable:"" help:"Rebuild damaged data, here, as a new run."`
	JSON   bool   `help:"Print the findings as JSON."`
}

// findings is a report on a run as it is now, and what was mended to make it so.
type findings struct {
	Run string `json:"run"`
	verify.Report
	Repaired []string `json:"repaired"`
}

func (c *verifyCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.close()
	f := findings{Run: r.ID}
	if results.Damage() != nil && c.Repair {
		if results, err = f.restoreRecords(ctx, a, con, r, results); err != nil {
			return err
		}
	}
	rebuildable := func() bool { return len(f.Problems) > len(results.Damaged) }
	if f.Report, err = verify.Run(ctx, a.store, results); err == nil && rebuildable() && c.Repair {
		defer a.record(ctx, con)()
		// A list of pieces that is damaged hides their damage until it is rebuilt.
		for round := 0; round < 2 && err == nil && rebuildable(); round++ {
			err = f.repair(ctx, a, con, results)
		}
	}
	if err == nil && c.Out != "" {
		err = f.checkFolder(ctx, a, c.Out, results, c.Repair && len(f.Problems) == 0)
	}
	if err == nil {
		err = f.print(con, c.JSON)
	}
	if err == nil && len(f.Problems) > 0 {
		err = fmt.Errorf("run %s has %s; running its recipe again rebuilds what is missing", r.ID, plural(len(f.Problems), "problem"))
	}
	return err
}

// restoreRecords mends a run's own records from the history, and returns its results as they are then.
func (f *findings) restoreRecords(ctx context.Context, a *app, con *console, r *runstore.Run, results *runstore.Results) (*runstore.Results, error) {
	a.record(ctx, con)() // the history catches up first
	if err := verify.RestoreRecords(ctx, a.history, r, results.Damaged); err != nil {
		return nil, err
	}
	mended, err := a.results(ctx, r)
	if err == nil && slices.Equal(mended.Damaged, []string{r.Outcome().Path()}) { // its end never reached the history
		defer a.record(ctx, con)()
		if err = r.Outcome().Delete(ctx); err == nil {
			_, err = a.plan.End(ctx, r, run.Interrupted, "")
		}
		mended.Damaged = nil
	}
	if err != nil {
		return nil, err
	}
	for _, path := range results.Damaged {
		if !slices.Contains(mended.Damaged, path) {
			f.Repaired = append(f.Repaired, fmt.Sprintf("the record %s was missing or damaged", path))
		}
	}
	return mended, nil
}

// repair relies on blobs being named by their bytes: a new run of the same spec makes the old one whole.
func (f *findings) repair(ctx context.Context, a *app, con *console, results *runstore.Results) error {
	spec, found := *results.Spec, f.Problems
	con.log.Info(fmt.Sprintf("found %s; rebuilding", plural(len(found), "problem")))
	spec.Repairs, spec.Train, spec.Eval = spec.ID, nil, nil // a check must never start a training
	for _, corpus := range spec.Corpora {
		for _, stage := range corpus.LLMStages() {
			corpus.Asking(stage).Offline = true // it must make what was there, not ask for more
		}
	}
	started, outcome, err := a.work(ctx, con, &spec, func(*runstore.Run) {})
	if err != nil {
		return err
	} else if outcome.State == run.Succeeded {
		outcome = a.end(ctx, started, nil)
	}
	if outcome.State != run.Succeeded {
		con.log.Warn("the rebuilding did not succeed", "error", outcome.Error)
	}
	if f.Report, err = verify.Run(ctx, a.store, results); err == nil {
		f.Repaired = append(f.Repaired, slices.DeleteFunc(found, func(problem string) bool { return slices.Contains(f.Problems, problem) })...)
	}
	return err
}

func (f *findings) checkFolder(ctx context.Context, a *app, dir string, results *runstore.Results, repair bool) error {
	files, err := export.Files(ctx, a.store, results)
	if err != nil {
		return err
	}
	wrong, err := export.Check(dir, files)
	list := &f.Problems
	if repair && err == nil && len(wrong) > 0 {
		list, err = &f.Repaired, export.Rewrite(dir, wrong)
	}
	for _, file := range wrong {
		*list = append(*list, filepath.Join(dir, file.Path)+" is missing or differs")
	}
	return err
}

func (f *findings) print(con *console, asJSON bool) error {
	var text strings.Builder
	for _, problem := range f.Repaired {
		fmt.Fprintln(&text, "repaired:", problem)
	}
	for _, problem := range f.Problems {
		fmt.Fprintln(&text, "problem:", problem)
	}
	fmt.Fprintf(&text, "Run %s: read %s (%s), which account for %s documents.", f.Run, plural(int(f.Artifacts), "artifact"), human.Bytes(f.Bytes), human.Number(f.Documents))
	return con.result(asJSON, f, text.String())
}
