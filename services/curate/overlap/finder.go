package overlap

import (
	"bytes"
	"slices"

	"nuruk/services/curate/shingle"
)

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
	var examined map[*byte]int // by the start of a part: up to where
	for at, hash := range shingle.All(f.folded) {
		if f.sieve[hash>>48]&(1<<(hash>>42%64)) == 0 {
			continue
		}
		for _, a := range f.anchors[hash] {
			if !a.holds(f.folded, at) || at < examined[&a.part[0]] ||
				slices.ContainsFunc(hits, func(h Hit) bool { return h.Benchmark == a.benchmark }) {
				continue
			}
			if f.matches(a.question, at-a.at, len(a.part)) {
				hits = append(hits, Hit{a.benchmark, a.id})
				continue
			} else if examined == nil {
				examined = map[*byte]int{}
			}
			examined[&a.part[0]] = at - a.at + len(a.part)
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

// matches examines the document around the place where a part of a question would lie.
func (f *Finder) matches(q *question, start, size int) bool {
	if q.choices == nil && q.passage == nil {
		return f.has(q.text, f.around(start, size, len(q.text)))
	}
	reach := (len(q.text) + len(q.passage)) * 3 / 2
	for _, choice := range q.choices {
		reach += len(choice) + 20 // for labels and headings
	}
	around := f.around(start, size, reach)
	rest := around
	if before, after, found := bytes.Cut(around, q.text); found {
		rest = slices.Concat(before, []byte{0}, after) // a choice counts only outside the question
	}
	present, choicesSize := 0, 0
	for _, choice := range q.choices {
		if bytes.Contains(rest, choice) {
			present, choicesSize = present+1, choicesSize+len(choice)
		}
	}
	hasChoices := 2*present > len(q.choices) && len(q.text)+choicesSize >= telling
	// Choices that are telling may be far from their question, with a passage between that the benchmark does not have.
	hasText := f.has(q.text, around) || hasChoices && choicesSize >= telling && bytes.Contains(f.folded, q.text)
	return hasText && (hasChoices || q.passage != nil && f.has(q.passage, around))
}

// around returns a stretch of the document, with some bytes more on each side.
func (f *Finder) around(start, size, reach int) []byte {
	return f.folded[min(max(start-reach, 0), len(f.folded)):min(max(start+size+reach, 0), len(f.folded))]
}

// has reports whether a stretch of the document has enough of a long text, or all of a short one.
func (f *Finder) has(text, stretch []byte) bool {
	if len(text) >= long {
		return f.sets.Containment(text, stretch) >= enough
	}
	return bytes.Contains(stretch, text)
}
