package stage

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"nuruk/pipeline/barrier"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/sorted"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/shard"
)

// This file finds where the best share of a corpus's text ends, by one sort of all its scores through the store.

// A place orders documents from the best to the worst: by score, by a student's estimate, and then by a hash of the text.
// So ties fall the same way however the corpus is cut into files.
type place [2]uint64

func placeOf(doc shard.Document, score shard.Score) place {
	const tieSeed = 2
	var estimate float64
	if score.Estimate != nil {
		estimate = float64(*score.Estimate)
	}
	return place{descending(*score.Score), descending(estimate)&^math.MaxUint32 | xxh3.HashStringSeed(doc.Text, tieSeed)>>32}
}

func (p place) after(other place) bool { return slices.Compare(p[:], other[:]) > 0 }

const signBit = 1 << 63

// descending returns an integer that is smaller for a larger number.
func descending(x float64) uint64 { return flip(math.Float64bits(x + 0)) } // adding zero turns -0 into 0

// flip is its own inverse.
func flip(bits uint64) uint64 {
	if bits&signBit != 0 {
		return bits
	}
	return bits ^ (signBit - 1)
}

// A cut is the last document of a rubric that is kept.
type cut struct {
	Last  place   `json:"last"`
	Score float64 `json:"score"`
}

// cases returns the values that choose the stage's rubrics, in the order in which records number them.
func (t task) cases() []string { return slices.Sorted(maps.Keys(t.stage.Threshold.Rubrics)) }

// rank holds a shard with a record for each score: its rubric, its place, and its characters.
// The characters share their word with a hash of the document's origin, so that equal texts each count.
func (t task) rank(ctx context.Context, e event.Shard) error {
	threshold, cases := t.stage.Threshold, t.cases()
	key := keys.Share("rank", e.Docs, e.Trail.Step(t.stage.Name).Scores, threshold.By, cases)
	summary, _, err := t.storeOnce(ctx, key, func() ([]byte, error) {
		docs, scores, err := t.scored(ctx, e)
		var records []sorted.Record
		for i, doc := range docs {
			if scores[i].Score != nil {
				rubric, at := slices.Index(cases, threshold.CaseOf(doc.Ref)), placeOf(doc, scores[i])
				size := xxh3.HashString(doc.Key())<<32 | uint64(scores[i].Characters)
				records = append(records, sorted.Record{uint64(rubric), at[0], at[1], size})
			}
		}
		return sorted.Encode(records), err
	})
	if err != nil {
		return err
	}
	t.job.Metrics.Kept = e.Counts.Kept
	return barrier.HoldAs(ctx, t.job, string(t.stage.Name)+".scoring", e, summary)
}

func (t task) findCuts(ctx context.Context, shards []event.Shard) (barrier.Combined, error) {
	summaries := summariesOf(shards)
	blob, reused, err := t.storeOnce(ctx, keys.Share("cut", summaries, t.stage.Threshold.Rubrics), func() ([]byte, error) {
		cuts, err := t.cutsOf(ctx, summaries)
		if err != nil {
			return nil, err
		}
		return json.Marshal(cuts, json.Deterministic(true))
	})
	if err != nil {
		return nil, err
	}
	t.job.Metrics.Reused = reused
	cuts, err := getJSON[map[string]cut](ctx, t.Store, blob)
	if err != nil {
		return nil, err
	}
	lowest := map[string]float64{}
	for value, cut := range cuts {
		lowest[value] = cut.Score
	}
	return forAll(shards, blob), t.job.Run.Cuts(t.job.Corpus.Name, t.stage.Name).Put(ctx, lowest)
}

// cutsOf reads the records twice: to add up each rubric's text, and to find the document that completes its share.
func (t task) cutsOf(ctx context.Context, summaries []artifact.Blob) (map[string]cut, error) {
	var files []sorted.File
	for _, summary := range summaries {
		if summary.Size > 0 {
			files = append(files, sorted.File{Chunks: []artifact.Blob{summary}})
		}
	}
	sorter := sorted.NewSorter(t.Store, func(inputs ...any) artifact.Key { return keys.Share("merge", inputs) })
	characters := func(r sorted.Record) float64 { return float64(uint32(r[3])) }
	total := map[uint64]float64{}
	err := sorter.Merge(ctx, files, func(r sorted.Record) error {
		total[r[0]] += characters(r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	cuts, cases, kept := map[string]cut{}, t.cases(), map[uint64]float64{}
	return cuts, sorter.Merge(ctx, files, func(r sorted.Record) error {
		if r[0] >= uint64(len(cases)) { // it comes from a damaged file, which shows at the file's end
			return nil
		}
		const rounding = 1e-6
		if value := cases[r[0]]; kept[r[0]]+rounding < t.stage.Threshold.Rubrics[value].Keep*total[r[0]] {
			cuts[value] = cut{place{r[1], r[2]}, math.Float64frombits(flip(r[1]))}
			kept[r[0]] += characters(r)
		}
		return nil
	})
}
