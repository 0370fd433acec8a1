package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Resume starts again the unfinished runs of the shared pool that are older than the
// stream, and so have lost their events. It returns their ids.
func (c *Client) Resume(ctx context.Context) (ids []string, err error) {
	runs, err := runstore.Unfinished(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.DeleteFunc(runs, func(r *runstore.Run) bool { return r.Pool != event.SharedPool }) {
		stream, err := r.Stream().Get(ctx)
		if store.UnlessCorrupt(err) == nil && (stream == nil || !stream.Equal(c.Bus.Born)) {
			ids, err = append(ids, r.ID), c.announce(ctx, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// announce publishes a run's first event.
// It records the stream afterwards, so that [Client.Resume] also finds a run whose submitter was killed in between.
func (c *Client) announce(ctx context.Context, r *runstore.Run) error {
	if err := c.Bus.Publish(ctx, r.Pool, event.RecipeSubmitted{Place: event.Place{Run: r.ID}, Recipe: r.Recipe}); err != nil {
		return err
	}
	return r.Stream().Put(ctx, c.Bus.Born)
}

// Submit stores a spec as a new run for a pool of workers, and starts it.
func (c *Client) Submit(ctx context.Context, spec *run.Spec, pool string) (*runstore.Run, error) {
	spec.Pool = pool
	if spec.Kept == nil {
		spec.Versions = keys.DataVersions()
	}
	r, err := runstore.Create(ctx, c.Store, spec)
	if err != nil {
		return nil, err
	}
	return r, c.announce(ctx, r)
}

// End ends a run, unless it has ended, and returns the outcome that counts. A failure
// is published even if the store cannot take it, so that no one is left waiting.
func (c *Client) End(ctx context.Context, r *runstore.Run, state run.State, cause string) (run.Outcome, error) {
	outcome, err := r.Outcome().PutIfAbsent(ctx, run.Outcome{State: state, Error: cause, Ended: time.Now().UTC()})
	if errors.Is(err, store.ErrCorrupt) {
		return outcome, fmt.Errorf("run %s has ended, and its outcome is damaged; nuruk verify %[1]s repairs it", r.ID)
	} else if err != nil && state == run.Succeeded {
		return outcome, err
	}
	return outcome, errors.Join(err, c.Bus.Publish(ctx, r.Pool, event.RunFinished{Place: event.Place{Run: r.ID}, Outcome: outcome}))
}
