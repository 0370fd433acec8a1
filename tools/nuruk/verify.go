package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nuruk/internal/infra/export"
	"nuruk/internal/infra/human"
	"nuruk/internal/infra/ledger"
	"nuruk/internal/infra/verify"
	"nuruk/internal/schemas/run"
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
	if f.Report, err = verify.Run(ctx, a.store, results); err == nil && len(f.Problems) > 0 && c.Repair {
		defer a.record(ctx, con)()
		// A list of pieces that is damaged hides their damage until it is rebuilt.
		for round := 0; round < 2 && err == nil && len(f.Problems) > 0; round++ {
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

// repair relies on blobs being named by their bytes: a new run of the same spec makes the old one whole.
func (f *findings) repair(ctx context.Context, a *app, con *console, results *ledger.Results) error {
	spec, found := *results.Spec, f.Problems
	con.log.Info(fmt.Sprintf("found %s; rebuilding", plural(len(found), "problem")))
	spec.Repairs, spec.Train, spec.Eval = spec.ID, nil, nil // a check must never start a training
	_, outcome, err := a.work(ctx, con, &spec, func(*ledger.Run) {})
	if err != nil {
		return err
	} else if outcome.State != run.Succeeded {
		con.log.Warn("the rebuilding did not succeed", "error", outcome.Error)
	}
	if f.Report, err = verify.Run(ctx, a.store, results); err == nil {
		f.Repaired = append(f.Repaired, slices.DeleteFunc(found, func(problem string) bool { return slices.Contains(f.Problems, problem) })...)
	}
	return err
}

func (f *findings) checkFolder(ctx context.Context, a *app, dir string, results *ledger.Results, repair bool) error {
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
