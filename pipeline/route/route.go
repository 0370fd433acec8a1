// Package route says which stages a corpus's shards pass through, and which services a run needs for that.
package route

import (
	"cmp"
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
		if stage.Rewrites && c.MasksOrDecontaminates() {
			rewrites++
			route = append(route, run.NameOf(string(run.StageDecontaminate), rewrites))
		}
	}
	if c.Dedup() != nil && c.Dedup().Apart != nil {
		route = append(route, run.NameOf(string(run.StageDedup), 2))
	}
	if !c.TextOnly {
		route = append(route, run.StageTokenize)
	}
	return append(route, run.StagePack)
}

// A Pass is one visit of a shard to a stage of its corpus's list. There is a barrier between each two.
type Pass int

// The passes, in the order in which they come.
const (
	Summarize Pass = iota // for a kind that needs the whole corpus
	Draw                  // finds the documents of a sample
	Judge                 // has the LLM score them
	Process               // does the stage's work, which every stage has
	KeepShare             // keeps the best share of the text
)

// Passes returns those of a stage.
func Passes(s *run.Stage) (passes []Pass) {
	if s.WholeCorpus {
		passes = append(passes, Summarize)
	}
	if s.Sample > 0 {
		passes = append(passes, Draw, Judge)
	}
	passes = append(passes, Process)
	if s.Threshold.KeepsAShare() {
		passes = append(passes, KeepShare)
	}
	return passes
}

// Barriers returns those on a corpus's route, in order.
func Barriers(c *run.Corpus) (barriers []run.Barrier) {
	for _, name := range Of(c) {
		if name.Kind() == string(run.StageDedup) { // it finds the suspects, and then chooses the originals
			barriers = append(barriers, run.Barrier{Stage: name}, run.Barrier{Stage: name, Pass: 1})
		} else if stage := c.Stage(name); stage != nil {
			for pass := range len(Passes(stage)) - 1 {
				barriers = append(barriers, run.Barrier{Stage: name, Pass: pass})
			}
		}
	}
	return barriers
}

// AwaitedAt names the corpora that must be packed before a corpus passes a barrier.
// Dedup waits for them because only a document that they keep may be an original.
func AwaitedAt(c *run.Corpus, at run.Barrier) []string {
	if at != (run.Barrier{Stage: run.StageDedup}) {
		return nil
	}
	return c.Dedup().Earlier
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
	need := func(service string) {
		if !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	for _, corpus := range spec.Corpora {
		if Barriers(&corpus) != nil {
			need(string(run.StageCurate))
		}
		for _, stage := range Of(&corpus) {
			need(serviceOf(&corpus, stage))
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

func serviceOf(c *run.Corpus, name run.StageName) string {
	if stage := c.Stage(name); stage != nil {
		return cmp.Or(stage.Service, name.Kind())
	} else if kind := run.StageName(name.Kind()); kind == run.StageDedup || kind == run.StageDecontaminate {
		return string(run.StageCurate)
	}
	return name.Kind()
}
