package curate

import (
	"context"
	"maps"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/services/curate/shingle"
	"nuruk/services/curate/sorted"
)

// A position orders the documents of all the sources: a shard's number, then a place in it.
type position uint64

const placeBits = 36

func startOf(shard int) position { return position(shard) << placeBits }
func (p position) shard() int    { return int(p >> placeBits) }
func (p position) place() int64  { return int64(p & (1<<placeBits - 1)) }

// A suspicion is the documents of one shard that may be copies of those in a source.
type suspicion struct {
	Source source `json:"source"`
	Pairs  []pair `json:"pairs"`
}

type pair struct {
	Copy     int64 `json:"copy"`
	Original int64 `json:"original"`
	// Rank orders a document's possible originals, from the likeliest, which is 0.
	Rank int `json:"rank"`
}

// mostOriginals bounds those that one document is compared with.
const mostOriginals = 8

// group finds the suspects in the sources from first on. It is two sorts through the
// store: of the bands, which brings copies together, and of the pairs, by their shard.
func (s *Service) group(ctx context.Context, settings *run.Dedup, sources []source, first int) (grouped, error) {
	var files []sorted.File
	for i, source := range sources {
		if source.Bands.Size > 0 {
			files = append(files, sorted.File{Chunks: []artifact.Blob{source.Bands}, Base: uint64(startOf(i))})
		}
	}
	keyOf := func(inputs ...any) artifact.Key { return keys.Group(settings, inputs...) }
	sorter := sorted.Sorter{Store: s.Store, FanIn: 64, Buffer: 1 << 18, Key: keyOf}
	filer := &filer{store: s.Store, sources: sources, filed: make(grouped, len(sources)), pairs: map[int][]pair{}}
	err := sorter.Sort(ctx, func(add func(sorted.Record) error) error {
		b := &bucket{first: startOf(first), found: add}
		if settings.Similarity > 0 {
			b.farthest = shingle.NewSearch(settings.Similarity).Farthest
		}
		return sorter.Merge(ctx, files, b.add)
	}, func(record sorted.Record) error { return filer.add(ctx, position(record[0]), position(record[2])) })
	if err == nil {
		err = filer.flush(ctx)
	}
	return filer.filed[first:], err
}

// A bucket is the documents so far that share a band.
type bucket struct {
	first    position // of the corpus that is grouped
	farthest int
	// found takes a copy's position, the distance, and the original's position.
	found func(sorted.Record) error

	band    uint64
	members []member
}

type member struct {
	position
	shingle.Sketch
}

// mostMembers limits a bucket's size, which bounds the time spent on a page that has very many copies.
const mostMembers = 256

// add pairs a document with the nearest of those before it.
func (b *bucket) add(record sorted.Record) error {
	if record[0] != b.band {
		b.band, b.members = record[0], b.members[:0]
	}
	doc := member{position(record[1]), shingle.Sketch(record[2:])}
	original, least := position(0), b.farthest+1
	for _, earlier := range b.members {
		if distance := doc.Distance(earlier.Sketch); distance < least {
			original, least = earlier.position, distance
		}
	}
	if len(b.members) == mostMembers {
		b.members = slices.Delete(b.members, mostMembers/4, mostMembers/2)
	}
	if least > 0 { // otherwise the original stands for both
		b.members = append(b.members, doc)
	}
	if least > b.farthest || doc.position < b.first {
		return nil
	}
	return b.found(sorted.Record{uint64(doc.position), uint64(least), uint64(original)})
}

// A filer stores the pairs of each shard, which come in order.
type filer struct {
	store   *store.Store
	sources []source
	filed   grouped

	last  position
	rank  int
	pairs map[int][]pair // by the original's shard
}

func (f *filer) add(ctx context.Context, suspect, original position) error {
	if suspect.shard() >= len(f.sources) || original.shard() >= len(f.sources) {
		return nil // its file is damaged, which shows at the end
	}
	if suspect.shard() != f.last.shard() {
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	f.rank++
	if suspect != f.last {
		f.last, f.rank = suspect, 0
	}
	if f.rank < mostOriginals {
		f.pairs[original.shard()] = append(f.pairs[original.shard()], pair{suspect.place(), original.place(), f.rank})
	}
	return nil
}

func (f *filer) flush(ctx context.Context) (err error) {
	var rows []suspicion
	for _, shard := range slices.Sorted(maps.Keys(f.pairs)) {
		rows = append(rows, suspicion{f.sources[shard], f.pairs[shard]})
	}
	clear(f.pairs)
	if rows != nil {
		f.filed[f.last.shard()], err = artifacts.PutRows(ctx, f.store, rows)
	}
	return err
}
