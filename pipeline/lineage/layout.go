package lineage

import (
	"context"
	"fmt"
	"slices"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/export"
	"nuruk/schemas/run"
)

// A Place is some tokens of a corpus. Offsets count from 0.
type Place struct {
	Corpus     string `json:"corpus"`
	Validation bool   `json:"validation,omitzero"`
	// Offset counts through all the corpus's training files, or all its validation files.
	Offset int64 `json:"offset"`
	Tokens int64 `json:"tokens"`
	// File is the prefix of the .bin file in which they start.
	File       string `json:"file"`
	FileOffset int64  `json:"file_offset"`
}

// A layout says where each shard of a packed corpus is in the dataset.
type layout struct {
	corpus string
	shards []run.PackedShard
	sides  map[bool]*side // by whether it is held out
}

// A side is the training or the validation tokens. Both lists of starts end with the total.
type side struct{ shardStarts, fileStarts []int64 }

func (s *side) tokens() int64 { return s.shardStarts[len(s.shardStarts)-1] }

// holder returns the last of some starts that is not past an offset.
func holder(starts []int64, offset int64) int {
	after, _ := slices.BinarySearch(starts, offset+1)
	return after - 1
}

func half(split run.Split, validation bool) run.Piece {
	if validation {
		return split.Validation
	}
	return split.Train
}

func (t *Tracer) layout(ctx context.Context, corpus string) (*layout, error) {
	if l := t.layouts[corpus]; l != nil {
		return l, nil
	}
	if err := t.checkCorpus(corpus); err != nil {
		return nil, err
	}
	packed, is := t.Results.Corpora[corpus]
	if !is {
		return nil, fmt.Errorf("run %s has not packed %s; nuruk sample shows documents of its finished shards",
			t.Results.Spec.ID, corpus)
	}
	listing, err := artifacts.GetListing(ctx, t.Store, packed.Listing)
	if err != nil {
		return nil, err
	}
	l := &layout{corpus, listing.Shards, map[bool]*side{}}
	train, held := listing.Pieces()
	for validation, pieces := range map[bool][]run.Piece{false: train, true: held} {
		s := &side{[]int64{0}, []int64{0}}
		for _, shard := range l.shards {
			s.shardStarts = append(s.shardStarts, s.tokens()+half(shard.Split, validation).Tokens)
		}
		for i, file := range export.Group(pieces, export.FileSize) {
			s.fileStarts = append(s.fileStarts, s.fileStarts[i]+export.Tokens(file))
		}
		l.sides[validation] = s
	}
	if t.layouts == nil {
		t.layouts = map[string]*layout{}
	}
	t.layouts[corpus] = l
	return l, nil
}

func (l *layout) place(validation bool, offset, tokens int64) Place {
	starts := l.sides[validation].fileStarts
	file := holder(starts, offset)
	return Place{l.corpus, validation, offset, tokens, export.Prefix(l.corpus, validation, file), offset - starts[file]}
}

// locate gives each kept document of shard n its place. They are the first of docs.
func (t *Tracer) locate(ctx context.Context, l *layout, n int, docs []Document) error {
	split := l.shards[n].Split
	for validation, s := range l.sides {
		piece := half(split, validation)
		if piece.Documents == 0 {
			continue
		}
		index, err := artifacts.GetIndex(ctx, t.Store, piece)
		if err != nil {
			return err
		}
		offset, lengths := s.shardStarts[n], index.Lengths
		for i := 0; i < len(docs) && len(lengths) > 0; i++ {
			if _, held := slices.BinarySearch(split.Held, i); held == validation {
				docs[i].At = new(l.place(validation, offset, int64(lengths[0])))
				offset, lengths = offset+int64(lengths[0]), lengths[1:]
			}
		}
	}
	return nil
}
