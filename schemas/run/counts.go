package run

import "nuruk/schemas/shard"

// Counts accounts for documents: read is kept plus all that were dropped.
type Counts struct {
	Read    int64            `json:"read"`
	Kept    int64            `json:"kept"`
	Dropped map[string]int64 `json:"dropped"` // by reason
	// Of those that count as read, the further versions that a stage made of a document.
	Added int64 `json:"added,omitzero"`
	// Files, members and responses that are not data, and so are no part of read.
	Skipped int64 `json:"skipped,omitzero"`
	// What was taken out of texts: lines by reason, and personal data by kind.
	Removed map[string]int64 `json:"removed,omitzero"`
	// How many of those are lines, which are listed in removed/.
	RemovedLines int64 `json:"removed_lines,omitzero"`
	// The documents that were dropped for holding a question, by benchmark. One may count for several.
	Contaminated map[string]int64 `json:"contaminated,omitzero"`
	// Of the documents that were dropped for want of a usable LLM reply, those for which no server failed.
	Rejected int64 `json:"rejected,omitzero"`
}

// Unanswered returns how many documents an LLM server's failure may have dropped. A later run asks about them again.
func (c Counts) Unanswered() (n int64) {
	for reason, dropped := range c.Dropped {
		if shard.MayBeUnanswered(reason) {
			n += dropped
		}
	}
	return n - c.Rejected
}

// Plus returns the counts of two sets of documents together.
func (c Counts) Plus(other Counts) Counts {
	return Counts{
		Read:         c.Read + other.Read,
		Kept:         c.Kept + other.Kept,
		Dropped:      sum(map[string]int64{}, c.Dropped, other.Dropped),
		Added:        c.Added + other.Added,
		Skipped:      c.Skipped + other.Skipped,
		Removed:      sum(nil, c.Removed, other.Removed),
		RemovedLines: c.RemovedLines + other.RemovedLines,
		Contaminated: sum(nil, c.Contaminated, other.Contaminated),
		Rejected:     c.Rejected + other.Rejected,
	}
}

// sum leaves total nil if there is nothing to add to it.
func sum(total map[string]int64, parts ...map[string]int64) map[string]int64 {
	for _, part := range parts {
		for name, n := range part {
			if total == nil {
				total = map[string]int64{}
			}
			total[name] += n
		}
	}
	return total
}

// CountDrops adds documents that were dropped. Dropped must not be nil.
func (c *Counts) CountDrops(drops []shard.Drop) {
	for _, drop := range drops {
		if drop.Reason == shard.NotData {
			c.Skipped++
		} else {
			c.Read++
			c.Dropped[drop.Reason]++
		}
	}
}

// CountRemovals adds lines that were taken out of documents.
func (c *Counts) CountRemovals(removed []shard.Removal) {
	for _, removal := range removed {
		if c.Removed == nil {
			c.Removed = map[string]int64{}
		}
		c.Removed[removal.Reason]++
		c.RemovedLines++
	}
}

// Then returns the counts after a further stage has read what c kept.
func (c Counts) Then(next Counts) Counts {
	after := c.Plus(next)
	after.Read, after.Kept = c.Read+next.Added, next.Kept
	return after
}
