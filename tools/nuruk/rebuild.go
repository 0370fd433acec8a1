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

// warnOfTraining says so if a run keeps a dataset that is outdated, or starts its training again.
func (a *app) warnOfTraining(ctx context.Context, con *console, spec *run.Spec) (err error) {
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
