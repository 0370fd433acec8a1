package run

import (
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
