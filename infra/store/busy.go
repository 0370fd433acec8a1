package store

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"nuruk/infra/clock"

	"github.com/cenkalti/backoff/v5"
)

// Patience is how long a request is repeated while the store says that it is busy.
const Patience = 10 * time.Minute

// isBusy reports whether the store asked for a request to come again: it is throttling, or two writes to a key met.
func isBusy(err error) bool {
	return hasStatus(err, http.StatusServiceUnavailable, http.StatusTooManyRequests) ||
		hasCode(err, "ConditionalRequestConflict") || hasCode(err, "OperationAborted")
}

// patiently repeats a request while the store is busy.
func (s *Store) patiently(ctx context.Context, request func() error) error {
	start := time.Now()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, 10*time.Second
	for {
		err := request()
		if !isBusy(err) || time.Since(start) > Patience {
			return err
		}
		last, now := s.warned.Load(), time.Now().Unix()
		if time.Since(start) > 10*time.Second && now-last > 60 && s.warned.CompareAndSwap(last, now) {
			slog.WarnContext(ctx, "the store is busy; waiting for up to "+Patience.String(), "error", err)
		}
		if !clock.Sleep(ctx, pauses.NextBackOff()) {
			return err
		}
	}
}
