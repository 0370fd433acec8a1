package main

import (
	"context"
	"fmt"

	"nuruk/infra/export"
	"nuruk/schemas/event"
)

const noWorker = "no worker is running; it waits for nuruk up"

type submitCmd struct {
	Recipe string `arg:"" help:"The recipe's YAML file."`
	JSON   bool   `help:"Print the run's id as JSON."`
}

func (c *submitCmd) Run(ctx context.Context, con *console) error {
	a, r, spec, err := connectForRecipe(ctx, con.log, c.Recipe)
	if err != nil {
		return err
	}
	defer a.close()
	if err := a.plan.Register(ctx, r); err != nil {
		return err
	}
	started, err := a.plan.Submit(ctx, spec, event.SharedPool)
	if err != nil {
		return err
	}
	if !a.bus.Attended(event.SharedPool) {
		con.log.Warn(noWorker)
	}
	return con.result(c.JSON, event.Place{Run: started.ID}, started.ID)
}

// result prints a value as JSON, or else a line.
func (con *console) result(asJSON bool, value any, line string) error {
	if asJSON {
		return export.JSON(con.out, value)
	}
	_, err := fmt.Fprintln(con.out, line)
	return err
}
