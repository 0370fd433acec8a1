package dedup

import (
	"slices"

	"nuruk/pipeline/sorted"
	"nuruk/services/curate/shingle"
)

// An evidence is why an earlier document is worth comparing with a suspect.
type evidence uint64

const (
	// They share a band that few others have. That tells a copy from the pages that only share its template.
	rareBand evidence = iota
	// It is the first with a common band. Where a page has many copies, that is the one that is kept.
	firstWithBand
	// Its sketch is among the nearest of those with a common band.
	nearSketch
	evidences
)

// most bounds the originals that one suspect is compared with for a kind of evidence.
func (e evidence) most() int { return [evidences]int{rareBand: 24, firstWithBand: 4, nearSketch: 6}[e] }

// A candidate is a possible original of a suspect.
type candidate struct {
	suspect  position
	evidence evidence
	// Of the candidates with the same evidence, the lowest is the best.
	order    uint64
	original position
}

func (c candidate) record() sorted.Record {
	return sorted.Record{uint64(c.suspect), uint64(c.evidence), c.order, uint64(c.original)}
}

func candidateOf(r sorted.Record) candidate {
	return candidate{position(r[0]), evidence(r[1]), r[2], position(r[3])}
}

// A bucket is the documents so far that share a band.
type bucket struct {
	first    position // of the corpus that is grouped
	farthest int      // the greatest distance between the sketches of copies
	found    func(sorted.Record) error

	band    uint64
	members []member
	near    []candidate
}

type member struct {
	position
	shingle.Sketch
}

const (
	// A band is rare while it has no more members than this.
	rare = 16
	// mostMembers bounds the time spent on a page that has very many copies.
	mostMembers = 256
	// Members with the same sketch stand for each other. Two are kept, since the first may turn out to be a copy.
	mostTwins = 2
)

// add finds a document's candidates among those before it. Documents come in order, a band at a time.
func (b *bucket) add(band uint64, doc member) error {
	if band != b.band {
		b.band, b.members = band, b.members[:0]
	}
	twins, isRare := 0, len(b.members) <= rare
	b.near = b.near[:0]
	for _, earlier := range b.members {
		distance := doc.Distance(earlier.Sketch)
		if distance == 0 {
			twins++
		}
		if distance <= b.farthest && doc.position >= b.first {
			b.near = append(b.near, candidate{doc.position, rareBand, uint64(distance), earlier.position})
		}
	}
	if twins < mostTwins {
		if len(b.members) == mostMembers {
			b.members = slices.Delete(b.members, mostMembers/4, mostMembers/2)
		}
		b.members = append(b.members, doc)
	}
	if !isRare && len(b.near) > 0 {
		b.near = firstAndNearest(b.near)
	}
	for _, c := range b.near {
		if err := b.found(c.record()); err != nil {
			return err
		}
	}
	return nil
}

// firstAndNearest narrows the candidates of a common band down. It reuses their slice.
func firstAndNearest(all []candidate) []candidate {
	first := all[0]
	first.evidence, first.order = firstWithBand, 0
	count := min(mostTwins, len(all))
	for n := range count {
		nearest := n
		for i := n + 1; i < len(all); i++ {
			if all[i].order < all[nearest].order {
				nearest = i
			}
		}
		all[n], all[nearest] = all[nearest], all[n]
		all[n].evidence = nearSketch
	}
	return append(all[:count], first)
}
