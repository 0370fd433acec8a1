package lifecycle

import (
	"context"
	"fmt"
	"time"

	"nuruk/pipeline/runstore"
	"nuruk/pipeline/trainings"
	"nuruk/schemas/event"
	"nuruk/schemas/failure"
	"nuruk/schemas/run"
)

// OrdersPool has no workers. Its events are a person's orders, for the history.
const OrdersPool = "orders"

// Retry ends the back-offs of a live run, and returns nil. For a run that has ended it returns the spec to start again.
func (c *Client) Retry(ctx context.Context, r *runstore.Run, results *runstore.Results) (*run.Spec, error) {
	if err := results.Damage(); err != nil {
		return nil, fmt.Errorf("run %s is damaged: %w", r.ID, err)
	}
	live := results.Outcome == nil
	if !live && results.Outcome.State == run.Succeeded {
		return nil, fmt.Errorf("run %s succeeded, so there is nothing to retry", r.ID)
	}
	d := run.Decision{Made: time.Now().UTC(), Action: failure.Retry, Manual: true, Reason: "nuruk retry"}
	if err := c.Bus.Publish(ctx, OrdersPool, event.RecoveryDecided{Place: event.Place{Run: r.ID}, Decision: d}); err != nil {
		return nil, err
	}
	if live {
		return nil, r.Hurried().Put(ctx, d.Made)
	}
	spec := *r.Spec
	return &spec, trainings.Keep(ctx, c.Store, &spec)
}
