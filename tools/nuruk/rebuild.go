package main

import (
	"context"

	"nuruk/pipeline/forecast"
	"nuruk/pipeline/trainings"
	"nuruk/schemas/run"
)

// rebuilding holds the flags of the commands that resolve a recipe.
type rebuilding struct {
	Rebuild bool `help:"Build the dataset afresh although a training has begun on it. The training starts again if the new one differs."`
}

// preview shows what the benchmarks hold, and warns if a run keeps a dataset that is outdated, or starts its training again.
func (a *app) preview(ctx context.Context, con *console, spec *run.Spec) (err error) {
	for _, benchmark := range spec.Benchmarks() {
		con.log.Info("the benchmark " + benchmark.Describe())
	}
	var blend []run.Part
	if spec.Train != nil && spec.Kept == nil {
		if _, blend, err = forecast.BuiltCorpora(ctx, a.Store, spec); err != nil {
			return err
		}
	}
	notice, err := trainings.Notice(ctx, a.Store, spec, blend)
	if notice != "" {
		con.log.Warn(notice)
	}
	return err
}
