package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"nuruk/infra/human"
	"nuruk/pipeline/lifecycle"
	"nuruk/pipeline/rehearsal"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/recipe"
	"nuruk/services"
	"nuruk/tools/nuruk/internal/doctor"
)

func (c *doctorCmd) rehearse(ctx context.Context, con *console, r *recipe.Recipe) ([]doctor.Finding, error) {
	train, err := trainSettings(r)
	if err != nil {
		return nil, err
	}
	report, err := rehearsal.Rehearsal{
		Recipe: r, Workdir: train.Workdir, Nodes: c.Nodes, Exclude: excludedNodes(ctx, con), Log: con.log,
		Equip: func(client *lifecycle.Client) { services.New(client, services.Kinds()) },
	}.Run(ctx)
	if err != nil {
		return nil, fmt.Errorf("rehearse: %w", err)
	}
	var findings []doctor.Finding
	for _, check := range report.Checks {
		f := doctor.Finding{Level: doctor.OK, Place: "rehearsal: " + check.Name, Remedy: check.Remedy}
		f.Detail = strings.TrimSuffix(string(check.Result)+": "+check.Evidence, ": ")
		switch check.Result {
		case rehearsal.Failed:
			f.Level, f.Log = doctor.Problem, report.Log
		case rehearsal.NotReached:
			f.Level = doctor.Warning
		case rehearsal.Passed:
		}
		findings = append(findings, f)
	}
	if s := report.Speed; s != nil {
		detail := fmt.Sprintf("%s tokens a second on %s; at that rate for each, the training takes about %s on %d",
			human.Number(int64(s.TokensPerSecond)), plural(s.Ranks, "rank"), human.Seconds(s.ProjectedSeconds), s.ProjectedRanks)
		findings = append(findings, doctor.Finding{Level: doctor.OK, Place: "rehearsal: speed", Detail: detail, Speed: s})
	}
	return findings, nil
}

// excludedNodes returns those that the real job would not get either.
// It returns none if the servers are down, which is a finding of its own.
func excludedNodes(ctx context.Context, con *console) (nodes []string) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	a, err := connect(ctx, con.log)
	if err != nil {
		return nil
	}
	defer a.Close()
	standings, _ := runstore.Standings(ctx, a.Store)
	for node, standing := range standings {
		if standing.Excluded(time.Now()) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
