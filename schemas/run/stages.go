package run

import (
	"slices"
	"strings"
)

// A Lane is a queue for the shards of corpora of about one size. Workers take from
// the lanes in turn, so no corpus waits behind one that is over a hundred times its size.
type Lane string

// Lanes returns them all. The first also takes every event that is not about a shard.
func Lanes() []Lane { return []Lane{"", "large", "huge"} }

// LaneFor returns the lane of a corpus with about so many shards.
func LaneFor(shards int64) Lane {
	switch {
	case shards <= 100:
		return Lanes()[0]
	case shards <= 10_000:
		return Lanes()[1]
	}
	return Lanes()[2]
}

// Of returns the name of this lane of a pool.
func (l Lane) Of(pool string) string { return strings.TrimSuffix(pool+"."+string(l), ".") }

// A Stage is a step that shards pass through after ingest.
type Stage string

// The stages, in order.
const (
	StageCurate        Stage = "curate"
	StageDedup         Stage = "dedup"
	StageTranslate     Stage = "translate"
	StageDecontaminate Stage = "decontaminate" // of translations
	StageScore         Stage = "score"
	StageTokenize      Stage = "tokenize"
	StagePack          Stage = "pack"
)

// Stages returns them all, in order.
func Stages() []Stage {
	return []Stage{StageCurate, StageDedup, StageTranslate, StageDecontaminate, StageScore, StageTokenize, StagePack}
}

// Service returns the name of the service that has the stage.
func (s Stage) Service() string {
	if s == StageDedup || s == StageDecontaminate {
		return string(StageCurate)
	}
	return string(s)
}

// Route returns the stages that the corpus's shards pass through.
func (c *Corpus) Route() []Stage {
	skipped := map[Stage]bool{
		StageCurate:        c.Curate == nil,
		StageDedup:         c.Dedup() == nil,
		StageTranslate:     c.Translate == nil,
		StageDecontaminate: c.Translate == nil || c.Curate == nil || c.Curate.Benchmarks == nil,
		StageScore:         c.Score == nil,
	}
	return slices.DeleteFunc(Stages(), func(stage Stage) bool { return skipped[stage] })
}
