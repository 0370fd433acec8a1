package ingest

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/student"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// Bounds on what is read to draw a trial's sample. A smaller corpus is read whole.
const (
	drawText  = 768 << 20
	drawFiles = 2000
)

// A candidate is a document that may be in a sample. Those with the lowest priorities are.
type candidate struct {
	shard.Document
	priority float64
	order    [2]int // its slice, and its place in that
}

// A drawing is a sample that is being chosen.
type drawing struct {
	corpus *run.Corpus
	want   int
	best   []candidate

	textLeft int
	// read is the bytes of source that were read, and represented those of the slices that they are from.
	read, represented int64
	// documents and passedOver count for the whole of those slices.
	documents  float64
	passedOver map[string]float64
}

// Draw stores about n documents from across a corpus. It reads the starts of files and slices that are taken at random.
// The documents are chosen as a student's sample is, so where the corpus is read whole a judge is asked about them anyway.
func Draw(ctx context.Context, s *store.Store, corpus *run.Corpus, n int) (*run.Sample, error) {
	started, d := time.Now(), &drawing{corpus: corpus, want: n, textLeft: drawText, passedOver: map[string]float64{}}
	parts, err := partsOf(ctx, corpus)
	if err != nil {
		return nil, err
	}
	for visited, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(parts)) {
		if d.textLeft <= 0 || visited == drawFiles {
			break
		}
		if err := d.visit(ctx, i, parts[i], max(surveyText, d.textLeft/(len(parts)-visited))); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(d.best, func(a, b candidate) int { return slices.Compare(a.order[:], b.order[:]) })
	var partition shard.Partition
	for _, c := range d.best {
		partition.Kept = append(partition.Kept, c.Document)
	}
	whole := float64(corpus.Bytes()) / float64(max(d.represented, 1))
	sample := &run.Sample{
		Scale:      whole * d.documents / float64(max(len(d.best), 1)),
		Covered:    float64(d.read) / float64(max(corpus.Bytes(), 1)),
		Seconds:    time.Since(started).Seconds(),
		PassedOver: map[string]int64{},
	}
	for reason, count := range d.passedOver {
		sample.PassedOver[reason] = int64(math.Round(whole * count))
	}
	sample.StageResult, err = artifacts.PutPartition(ctx, s, partition)
	return sample, err
}

// partsOf returns a corpus's slices, or its whole files if their form can only be read from the start.
// The first large file stands for all, since asking each would take long.
func partsOf(ctx context.Context, corpus *run.Corpus) ([]run.File, error) {
	second := slices.IndexFunc(corpus.Files, func(file run.File) bool { return file.Slice.From > 0 })
	if second < 0 {
		return corpus.Files, nil
	}
	rest, sliceable := corpus.Files[second], false
	rest.Slice.To = rest.Size
	_, err := readStart(ctx, rest, corpus.Reading, 0, func(shard.Verdict) { sliceable = true })
	if sliceable {
		return corpus.Files, err
	}
	files := corpus.WholeFiles()
	for i := range files {
		files[i].Slice = run.Slice{}
	}
	return files, err
}

// visit reads up to a limit of text from a part of the corpus.
func (d *drawing) visit(ctx context.Context, number int, part run.File, limit int) error {
	var found []candidate
	var documents int
	var last shard.Ref
	passedOver := map[string]int{}
	covered, err := readStart(ctx, part, d.corpus.Reading, limit, func(v shard.Verdict) {
		d.textLeft -= len(v.Keep.Text)
		last = partAfter(last, v.Keep.Ref)
		if v.Keep.Ref = last; v.Drop.Reason != "" {
			passedOver[v.Drop.Reason]++
			return
		}
		documents++
		found = append(found, candidate{v.Keep, float64(student.Draw(v.Keep.Text)), [2]int{number, documents}})
		if len(found) > 2*d.want {
			found = d.lowest(found)
		}
	})
	// A document of a part that was read only in part stands for more than itself, and is that much likelier to be taken.
	weight := float64(part.Bytes()) / float64(max(covered, 1))
	for i := range found {
		found[i].priority /= weight
	}
	d.best = d.lowest(append(d.best, found...))
	d.read, d.represented = d.read+covered, d.represented+part.Bytes()
	d.documents += weight * float64(documents)
	for reason, count := range passedOver {
		d.passedOver[reason] += weight * float64(count)
	}
	return err
}

func (d *drawing) lowest(candidates []candidate) []candidate {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.priority, b.priority) })
	return slices.Delete(candidates, min(len(candidates), d.want), len(candidates))
}
