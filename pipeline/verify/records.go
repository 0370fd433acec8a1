package verify

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"nuruk/infra/history"
	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

//go:embed records.sql
var recordsSQL string

// RestoreRecords rewrites a run's damaged records from its events in the history, which carry the same values.
// It leaves the records that have no event.
func RestoreRecords(ctx context.Context, h *history.History, r *runstore.Run, damaged []string) error {
	rows, err := history.Select[struct {
		Type string `ch:"type"`
		Data string `ch:"data"`
	}](ctx, h, recordsSQL, r.ID)
	if err != nil {
		return err
	}
	for _, row := range rows {
		e := event.New(event.Type(row.Type))
		if err := json.Unmarshal([]byte(row.Data), e); err != nil {
			return fmt.Errorf("read %s from the history: %w", row.Type, err)
		}
		switch e := e.(type) {
		case *event.CorpusPacked:
			err = restore(ctx, r.Packed(e.Corpus), e.Packed, damaged)
		case *event.DatasetPacked:
			err = restore(ctx, r.Blend(), e.Blend, damaged)
		case *event.ModelExported:
			err = restore(ctx, r.Model(), e.Model, damaged)
		case *event.EvalFinished:
			err = restore(ctx, r.Evaluation(run.Subject(e.Shard)), e.Evaluation, damaged)
		case *event.RunFinished:
			err = restore(ctx, r.Outcome(), e.Outcome, damaged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func restore[T any](ctx context.Context, record store.Record[T], value T, damaged []string) error {
	if !slices.Contains(damaged, record.Path()) {
		return nil
	}
	return record.Put(ctx, value)
}
