package main

import (
	"context"
	"fmt"
	"strings"

	"nuruk/infra/human"
	"nuruk/pipeline/lifecycle"
)

type verifyCmd struct {
	ID     string `arg:"" optional:"" name:"run" help:"A run's id. The default is the latest."`
	Out    string `placeholder:"DIR" help:"A folder that the run was exported to, to check as well."`
	Repair bool   `default:"true" negatable:"" help:"Rebuild damaged data, here, as a new run."`
	JSON   bool   `help:"Print the findings as JSON."`
}

func (c *verifyCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.Close()
	f, err := a.Verify(ctx, r, results, lifecycle.VerifyOptions{Out: c.Out, Repair: c.Repair, Observer: con.display})
	if err == nil {
		err = c.print(con, f)
	}
	if err == nil && len(f.Problems) > 0 {
		err = fmt.Errorf("run %s has %s; running its recipe again rebuilds what is missing", r.ID, plural(len(f.Problems), "problem"))
	}
	return err
}

func (c *verifyCmd) print(con *console, f lifecycle.Findings) error {
	var text strings.Builder
	for _, problem := range f.Repaired {
		fmt.Fprintln(&text, "repaired:", problem)
	}
	for _, problem := range f.Problems {
		fmt.Fprintln(&text, "problem:", problem)
	}
	fmt.Fprintf(&text, "Run %s: read %s (%s), which account for %s documents.", f.Run,
		plural(int(f.Artifacts), "artifact"), human.Bytes(f.Bytes), human.Number(f.Documents))
	return con.result(c.JSON, f, text.String())
}
