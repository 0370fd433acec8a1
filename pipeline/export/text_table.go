package export

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/pii"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// A textTable is the kept documents of a corpus, as rows.
// Every row has the same columns, of the same types, since a reader of JSON takes its schema from the first rows.
type textTable struct {
	store  *store.Store
	masker pii.Masker
	// scoring has the stages that gave scores.
	scoring []run.StageName
	// rewriting is the first stage in which a model wrote the text anew, or "".
	// What a program was given is no original, since it may hold what the program was there to take out.
	rewriting run.StageName

	hasVersions, hasValidation bool
}

// A row has a value for each column.
type row = map[string]any

func newTextTable(s *store.Store, spec *run.Spec, corpus *run.Corpus, listing run.Listing) textTable {
	t := textTable{store: s, masker: pii.MaskerOf(corpus), hasValidation: spec.Validation > 0}
	for _, stage := range corpus.Stages {
		hasScores := func(shard run.PackedShard) bool { return shard.Trail.Step(stage.Name).Scores.Size > 0 }
		if slices.ContainsFunc(listing.Shards, hasScores) {
			t.scoring = append(t.scoring, stage.Name)
		}
		if stage.Rewrites && stage.Asking != nil {
			t.rewriting = cmp.Or(t.rewriting, stage.Name)
		}
		t.hasVersions = t.hasVersions || stage.Versions > 0
	}
	return t
}

func (t textTable) columns() parquet.Group {
	text, whole := parquet.String(), parquet.Int(64)
	columns := parquet.Group{"id": text, "text": text, "source": text, "record": whole, "offset": whole, "metadata": text}
	if t.scoring != nil {
		scores := parquet.Group{}
		for _, stage := range t.scoring {
			scores[string(stage)] = parquet.Optional(parquet.Leaf(parquet.DoubleType))
		}
		columns["scores"] = scores
	}
	if t.rewriting != "" {
		columns["original"] = text
	}
	if t.hasVersions {
		columns["version"] = text
	}
	if t.hasValidation {
		columns["validation"] = parquet.Leaf(parquet.BooleanType)
	}
	return columns
}

func (t textTable) write(ctx context.Context, w rowWriter, shards []run.PackedShard) error {
	for _, packed := range shards {
		if err := t.writeShard(ctx, w, packed); err != nil {
			return err
		} else if err := w.Flush(); err != nil {
			return err
		}
	}
	return w.Close()
}

func (t textTable) writeShard(ctx context.Context, w rowWriter, packed run.PackedShard) error {
	docs, err := artifacts.WithOriginals(ctx, t.store, packed.Trail.Kept, packed.Trail.Step(t.rewriting).Input)
	if err != nil {
		return err
	}
	scores := map[run.StageName]shard.Index[shard.Score]{}
	for _, stage := range t.scoring {
		rows, err := artifacts.GetRows[shard.Score](ctx, t.store, packed.Trail.Step(stage).Scores)
		if err != nil {
			return err
		}
		scores[stage] = shard.IndexOf(rows)
	}
	columns := t.columns()
	for i, doc := range docs {
		own := row{}
		for stage, index := range scores {
			own[string(stage)] = index.Find(doc.Ref).Score
		}
		_, held := slices.BinarySearch(packed.Split.Held, i)
		ref := t.masker.Ref(doc.Ref)
		// The metadata is JSON in a string, since a field's type may differ between documents.
		metadata, err := json.Marshal(ref.Metadata, json.Deterministic(true))
		if err != nil {
			return err
		}
		r := row{
			"id": ref.Name(), "text": doc.Text, "source": ref.Source, "record": ref.Record, "offset": ref.Offset,
			"metadata": string(metadata), "scores": own, "original": doc.Original, "version": ref.Version, "validation": held,
		}
		maps.DeleteFunc(r, func(column string, _ any) bool { return columns[column] == nil })
		if err := w.Write(r); err != nil {
			return err
		}
	}
	return nil
}
