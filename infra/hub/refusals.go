package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"nuruk/infra/clock"
)

// longestWait is how long one request may be put off in all. The hub counts requests over five minutes.
const longestWait = 30 * time.Minute

// A limitError says that a server will take the request after a stated time.
type limitError struct {
	error
	wait time.Duration
}

var secondsToReset = regexp.MustCompile(`;\s*t=(\d{1,6})\b`)

// Refusal returns the error for a response that is not a success, with the hub's own explanation if it gives one.
func Refusal(response *http.Response) error {
	err := errors.New(response.Status)
	if message := response.Header.Get("X-Error-Message"); message != "" {
		err = fmt.Errorf("%w: %.300s", err, message)
	}
	var reset string
	if match := secondsToReset.FindStringSubmatch(response.Header.Get("RateLimit")); match != nil {
		reset = match[1]
	}
	seconds, parseErr := strconv.Atoi(cmp.Or(reset, response.Header.Get("Retry-After")))
	if response.StatusCode == http.StatusTooManyRequests && parseErr == nil {
		return limitError{err, time.Duration(min(max(seconds, 1), 1<<20)) * time.Second}
	}
	return err
}

// Retry tries a request so many times, with back-off. Waiting out a [Refusal] that states a time spends no try.
func Retry[T any](ctx context.Context, tries uint, request func() (T, error)) (T, error) {
	var waited time.Duration
	return backoff.Retry(ctx, func() (T, error) {
		for {
			result, err := request()
			limit, limited := errors.AsType[limitError](err)
			if !limited {
				return result, err
			}
			if waited += limit.wait; waited > longestWait {
				return result, backoff.Permanent(fmt.Errorf("%w (it asks for another %s of waiting)", err, limit.wait))
			}
			if limit.wait > 10*time.Second {
				slog.WarnContext(ctx, "a download is over the server's rate limit; waiting for "+limit.wait.String())
			}
			if !clock.Sleep(ctx, limit.wait) {
				return result, backoff.Permanent(context.Cause(ctx))
			}
		}
	}, backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
}
