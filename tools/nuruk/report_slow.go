package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"nuruk/infra/human"
	"nuruk/pipeline/export"
	"nuruk/pipeline/report"
)

type slowStepsCmd oneRunReport

func (c *slowStepsCmd) Run(ctx context.Context, con *console) error {
	a, id, err := openHistory(ctx, con, c.ID, true)
	if err != nil {
		return err
	}
	defer a.Close()
	s, err := report.SlowSteps(ctx, a.History, id)
	if err != nil {
		return err
	} else if c.JSON {
		return export.JSON(con.out, s)
	}
	rows := [][]string{{"what", "fast", "slow"}}
	if s == nil {
		return c.rows(con.out, rows)
	}
	add := func(what string, fast, slow float64) {
		rows = append(rows, []string{what, fmt.Sprintf("%.4g", fast), fmt.Sprintf("%.4g", slow)})
	}
	rows = append(rows, []string{"attempt", fmt.Sprint(s.Fast.Attempt), fmt.Sprint(s.Attempt)},
		[]string{"step", fmt.Sprint(s.Fast.First), fmt.Sprint(s.Step)})
	add("seconds", s.Fast.Seconds, s.Slow.Seconds)
	add("data wait", s.Fast.DataWait, s.Slow.DataWait)
	add("forward passes", s.Fast.Forward, s.Slow.Forward)
	add("slowest rank's extra", s.Fast.Straggling, s.Slow.Straggling)
	for _, change := range s.Changes {
		rows = append(rows, []string{change.Name, cmp.Or(change.Was, "unset"), cmp.Or(change.Is, "unset")})
	}
	if !c.CSV {
		fmt.Fprintln(con.out, human.Printable(explain(s)))
	}
	return c.rows(con.out, rows)
}

func explain(s *report.Slowdown) string {
	text := fmt.Sprintf("Steps became %.1f times slower at step %d, in attempt %d", s.Slow.Seconds/s.Fast.Seconds, s.Step,
		s.Attempt)
	if s.Over {
		text += ", and have since recovered"
	}
	text += ".\n" + map[string]string{
		"data_wait": "The time went into waiting for data.", "one_node": "One node fell behind the rest: " + s.Slow.Node + ".", "all_nodes": "No single node fell behind.",
	}[s.Grew]
	text += " " + map[string]string{
		"cleared": "Data wait does not account for it, so storage is not the cause.", "suspected": "Look at the storage.", "unmeasured": "This trainer does not time data wait or ranks.",
	}[s.Storage]
	var names []string
	for _, change := range s.Changes {
		names = append(names, change.Name)
	}
	return text + fmt.Sprintf("\nChanged since the last fast steps: %s.\n", cmp.Or(strings.Join(names, ", "), "nothing"))
}
