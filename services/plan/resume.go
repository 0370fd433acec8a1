package plan

import (
	"context"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
)

// Resume starts again the unfinished runs of the shared pool that are older than the
// stream, and so have lost their events. It returns their ids.
func (s *Service) Resume(ctx context.Context) (ids []string, err error) {
	runs, err := runstore.Unfinished(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.DeleteFunc(runs, func(r *runstore.Run) bool { return r.Pool != event.SharedPool }) {
		stream, err := r.Stream().Get(ctx)
		if store.UnlessCorrupt(err) == nil && (stream == nil || !stream.Equal(s.Bus.Born)) {
			ids, err = append(ids, r.ID), s.announce(ctx, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// announce notes the stream last, so that [Service.Resume] also finds a run whose submitter was killed.
func (s *Service) announce(ctx context.Context, r *runstore.Run) error {
	if err := s.Bus.Publish(ctx, r.Pool, event.RecipeSubmitted{Place: event.Place{Run: r.ID}, Recipe: r.Recipe}); err != nil {
		return err
	}
	return r.Stream().Put(ctx, s.Bus.Born)
}
