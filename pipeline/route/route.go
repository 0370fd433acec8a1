// Package route says which stages a corpus's shards pass through, and which services a run needs for that.
package route

import (
	"slices"

	"nuruk/schemas/run"
)

// Of returns the stages after ingest, in order.
func Of(c *run.Corpus) (route []run.StageName) {
	if c.Curate != nil {
		route = append(route, run.StageCurate)
	}
	if c.Dedup() != nil {
		route = append(route, run.StageDedup)
	}
	rewrites := 0
	for _, stage := range c.Stages {
		route = append(route, stage.Name)
		if stage.Rewrites && c.Curate != nil && c.Curate.Benchmarks != nil {
			rewrites++
			route = append(route, run.NameOf(string(run.StageDecontaminate), rewrites))
		}
	}
	return append(route, run.StageTokenize, run.StagePack)
}

// Stages returns those on any route of a run. The corpora's own come in the order in which they first appear.
func Stages(spec *run.Spec) (all []run.StageName) {
	for _, corpus := range spec.Corpora {
		for _, name := range Of(&corpus) {
			if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	rank := map[run.StageName]int{run.StageCurate: -2, run.StageDedup: -1, run.StageTokenize: 1, run.StagePack: 2}
	slices.SortStableFunc(all, func(a, b run.StageName) int { return rank[a] - rank[b] })
	return all
}

// Services returns those that a run cannot end without, if anything fails.
func Services(spec *run.Spec) []string {
	services := []string{"plan", "recovery", "ingest"}
	for _, stage := range Stages(spec) {
		if service := serviceOf(stage); !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	if spec.Train != nil {
		services = append(services, "train-launch")
	}
	if spec.Eval != nil {
		services = append(services, "eval")
	}
	return services
}

func serviceOf(stage run.StageName) string {
	if kind := run.StageName(stage.Kind()); kind == run.StageDedup || kind == run.StageDecontaminate {
		return string(run.StageCurate)
	}
	return stage.Kind()
}
