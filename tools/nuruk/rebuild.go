package main

import (
	"context"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/trainings"
	"nuruk/schemas/run"
)

// rebuilding is for the commands that resolve a recipe.
type rebuilding struct {
	Rebuild bool `help:"Build the dataset afresh although a training has begun on it. The training starts again if the new one differs."`
}

// builtCorpora returns those that a run would take as they are, and their blend if that is all of them.
func (a *app) builtCorpora(ctx context.Context, spec *run.Spec) (built map[string]run.Packed, blend []run.Part, err error) {
	built = map[string]run.Packed{}
	for _, corpus := range spec.Corpora {
		packed, err := artifacts.FindCorpus(ctx, a.store, spec, &corpus)
		if err != nil {
			return nil, nil, err
		} else if packed != nil {
			built[corpus.Name] = *packed
		}
	}
	if len(built) == len(spec.Corpora) {
		blend, _ = spec.Blend(built) // without one, the run says why
	}
	return built, blend, nil
}

// warnOfTraining says so if a run keeps a dataset that is outdated, or starts its training again.
func (a *app) warnOfTraining(ctx context.Context, con *console, spec *run.Spec) (err error) {
	var blend []run.Part
	if spec.Train != nil && spec.Kept == nil {
		if _, blend, err = a.builtCorpora(ctx, spec); err != nil {
			return err
		}
	}
	notice, err := trainings.Notice(ctx, a.store, spec, blend)
	if notice != "" {
		con.log.Warn(notice)
	}
	return err
}
