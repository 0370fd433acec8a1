// Package overlap finds the questions of benchmarks in documents, whatever their spacing, case and punctuation.
package overlap

import (
	"bytes"
	"slices"

	"nuruk/schemas/run"
	"nuruk/services/curate/shingle"
)

// Sizes are bytes of folded text, three to a Hangul syllable.
const (
	// A question of this size is found by enough of its shingles, and a shorter one must be there whole.
	long   = 60
	enough = 0.7
	// A shorter one could be anyone's sentence, so most of its choices must be beside it.
	telling = 30

	// A document is examined only where it agrees with a question for this long.
	foothold = 24
	// A question has so many anchors, and an anchor this many questions unless they have no other.
	mostAnchors, crowd = 16, 8
)

type question struct {
	benchmark int
	id        string
	text      []byte
	choices   [][]byte // nil unless it needs them
}

// An anchor is the place of a shingle in a part of a question.
type anchor struct {
	*question
	part []byte
	at   int
}

// An Index holds questions. Once they are added, it is safe for concurrent use.
type Index struct {
	anchors map[uint64][]anchor
	// sieve has a bit for each anchor, and fits in a core's cache.
	sieve [1 << 16]uint64
}

// Add adds a benchmark under a number, and returns how many of its questions are too short to look for.
func (x *Index) Add(benchmark int, questions []run.Question) (tooShort int) {
	if x.anchors == nil {
		x.anchors = map[uint64][]anchor{}
	}
	all, asked := make([]question, len(questions)), map[string]int{}
	for i, given := range questions {
		all[i] = question{benchmark: benchmark, id: given.ID, text: slices.Clone(shingle.Fold(nil, given.Text))}
		asked[string(all[i].text)]++
	}
	for i, given := range questions {
		q := &all[i]
		size, longest := len(q.text), q.text
		// A question that recurs in the benchmark,
		// such as "which of the following is true", is treated as a short one.
		if size < telling || size < long && asked[string(q.text)] > 2 {
			for _, choice := range given.Choices {
				folded := shingle.Fold(nil, choice)
				q.choices, size = append(q.choices, folded), size+len(folded)
				if len(folded) > len(longest) && len(q.text) < shingle.Size {
					longest = folded
				}
			}
		}
		if size < telling || len(longest) < shingle.Size {
			tooShort++
		} else {
			x.anchor(q, longest)
		}
	}
	return tooShort
}

func (x *Index) anchor(q *question, part []byte) {
	add := func(at int) {
		hash := shingle.Hash(part[at:])
		x.anchors[hash] = append(x.anchors[hash], anchor{q, part, at})
		x.sieve[hash>>48] |= 1 << (hash >> 42 % 64)
	}
	next, last := 0, 0
	for at, hash := range shingle.All(part) {
		last = at
		if at >= next && len(x.anchors[hash]) < crowd {
			add(at)
			next = at + max(len(part)/mostAnchors, shingle.Size/2)
		}
	}
	if next == 0 {
		add(last)
	}
}

// A Hit is a question that a document holds.
type Hit struct {
	Benchmark int
	Question  string
}

// A Finder searches documents for the questions of an index. It is not safe for concurrent use.
type Finder struct {
	*Index
	sets   shingle.Sets
	folded []byte
}

// Find returns the first question of each benchmark that a text holds.
func (f *Finder) Find(text string) (hits []Hit) {
	f.folded = shingle.Fold(f.folded, text)
	var examined map[*question]int // up to where
	for at, hash := range shingle.All(f.folded) {
		if f.sieve[hash>>48]&(1<<(hash>>42%64)) == 0 {
			continue
		}
		for _, a := range f.anchors[hash] {
			if !a.holds(f.folded, at) || at < examined[a.question] || slices.ContainsFunc(hits, func(h Hit) bool { return h.Benchmark == a.benchmark }) {
				continue
			}
			if f.matches(a.question, at-a.at) {
				hits = append(hits, Hit{a.benchmark, a.id})
				continue
			} else if examined == nil {
				examined = map[*question]int{}
			}
			examined[a.question] = at - a.at + len(a.part)
		}
	}
	return hits
}

// holds reports whether the document agrees with the question around the anchor.
func (a anchor) holds(folded []byte, at int) bool {
	before, after := 0, 0
	for before < min(a.at, at, foothold) && a.part[a.at-before-1] == folded[at-before-1] {
		before++
	}
	for after < min(len(a.part)-a.at, len(folded)-at, foothold) && a.part[a.at+after] == folded[at+after] {
		after++
	}
	return before+after >= min(len(a.part), foothold)
}

// matches examines the document around the place where a question would start.
func (f *Finder) matches(q *question, start int) bool {
	reach := len(q.text) / 2
	for _, choice := range q.choices {
		reach += len(choice) + 20 // for labels and headings
	}
	around := f.folded[max(start-reach-len(q.text), 0):min(max(start, 0)+len(q.text)+reach, len(f.folded))]
	if len(q.text) >= long {
		return f.sets.Containment(q.text, around) >= enough
	}
	before, after, whole := bytes.Cut(around, q.text)
	present, size := 0, len(q.text)
	for _, choice := range q.choices {
		if bytes.Contains(after, choice) || bytes.Contains(before, choice) {
			present, size = present+1, size+len(choice)
		}
	}
	return whole && size >= telling && (q.choices == nil || 2*present > len(q.choices))
}
