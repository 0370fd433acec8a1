package runstore

import (
	"context"
	"net/url"
	"time"

	"nuruk/infra/clock"
	"nuruk/infra/store"
	"nuruk/schemas/run"
)

// Decision is what follows one failure.
func (r *Run) Decision(failure string) store.Record[run.Decision] {
	return record[run.Decision](r, "decisions", failure)
}

// Reported exists once a decision has been posted to the webhook.
func (r *Run) Reported(failure string) store.Record[bool] {
	return record[bool](r, "reported", failure)
}

// Hurried is the last time that a person told the run to skip its back-offs.
func (r *Run) Hurried() store.Record[time.Time] { return record[time.Time](r, "hurried") }

// Pause waits until a decision's time has come, or a person has hurried the run since it was made.
func (r *Run) Pause(ctx context.Context, d run.Decision) error {
	for time.Now().Before(d.NotBefore) {
		if hurried, _ := r.Hurried().Get(ctx); hurried != nil && hurried.After(d.Made) {
			break
		}
		if !clock.Sleep(ctx, min(time.Until(d.NotBefore), time.Second)) {
			return ctx.Err()
		}
	}
	return nil
}

// Standing is a node's. It is in the store, so that exclusions hold while the history is down.
func Standing(s *store.Store, node string) store.Record[run.Standing] {
	return store.At[run.Standing](s, "nodes/"+url.PathEscape(node))
}

// Standings returns those of all nodes that have one.
func Standings(ctx context.Context, s *store.Store) (map[string]run.Standing, error) {
	standings := map[string]run.Standing{}
	stored, err := store.Values[run.Standing](ctx, s, "nodes")
	for name, standing := range stored {
		node, _ := url.PathUnescape(name)
		standings[node] = standing
	}
	return standings, store.UnlessCorrupt(err) // a node whose record is damaged is excluded again when it next fails
}

// Standings is [Standings] of the run's store.
func (r *Run) Standings(ctx context.Context) (map[string]run.Standing, error) {
	return Standings(ctx, r.store)
}

// Warned is when the monitor last warned of each node.
func Warned(s *store.Store) store.Record[map[string]time.Time] {
	return store.At[map[string]time.Time](s, "warned")
}
