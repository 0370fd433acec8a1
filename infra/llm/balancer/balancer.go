// Package balancer spreads requests over servers of unequal speed and health.
// It finds how many each can use at once, ejects those that fail, and takes
// them back. It does not know how a request is sent.
package balancer

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// A Request is what the balancer needs to know of one.
type Request struct {
	// MaxTokens bounds the request's work, from which the balancer derives its timeout.
	MaxTokens int
	// Again marks a retry, which goes ahead of the requests that have not been sent yet.
	Again bool
	// Careful restricts the request to the servers whose answers have been the best.
	Careful bool
	// FailedOn lists the servers that have failed on it. It goes to another if one is in service.
	FailedOn []string
}

// A Slot is the right to send one request.
type Slot struct {
	URL   string
	Limit int // how many slots the endpoint has now
}

// An Outcome is what became of a request.
type Outcome int

// Every outcome but the first is evidence about the server's health.
const (
	Abandoned Outcome = iota // the caller gave it up
	Answered
	Rejected // answered, and the answer is of no use
	Full     // turned away for now
	Refused  // turned away for good, as with a wrong key
	Failed
	BadRequest // failed, on a server that answered another request straight after
)

// A Result is what the sender tells the balancer.
type Result struct {
	Outcome    Outcome
	Work       float64       // for an answer, in output tokens
	RetryAfter time.Duration // if the server asked for a pause
	Err        error         // unless it was answered
}

// ErrHung is the cause that ends the context of a request which takes too long.
var ErrHung = errors.New("no answer")

// Config is a balancer's settings. All are required.
type Config struct {
	Ceiling int           // the most requests in flight per endpoint
	Timeout time.Duration // the longest that any request may take
	// Probe says whether an ejected endpoint may be tried again, given why it was ejected.
	Probe func(ctx context.Context, url string, cause error) error
	Log   *slog.Logger
}

// A Balancer is safe for concurrent use. [Balancer.Run] must be running.
type Balancer struct {
	config Config

	mu               sync.Mutex
	endpoints        []*endpoint          // those that are listed
	known            map[string]*endpoint // and those that were
	careful, waiting list.List            // of *call
	calls            map[*call]bool       // in flight
	times            times                // of all endpoints together
}

type call struct {
	Request
	cancel  context.CancelCauseFunc
	granted chan Slot

	on       *endpoint
	started  time.Time
	position int           // how many were in flight there before it
	hungFor  time.Duration // the endpoint's, at the start
}

// New returns a balancer with no endpoints.
func New(config Config) *Balancer {
	return &Balancer{config: config, known: map[string]*endpoint{}, calls: map[*call]bool{}}
}

// Set replaces the endpoints. One that is left out finishes the requests that it has.
func (b *Balancer) Set(urls []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endpoints = nil
	for _, url := range slices.Compact(slices.Sorted(slices.Values(urls))) {
		if b.known[url] == nil {
			b.known[url] = &endpoint{url: url, limit: newLimit(b.config.Ceiling)}
		}
		b.endpoints = append(b.endpoints, b.known[url])
	}
	b.dispatch(time.Now())
}

// Load returns how many requests the endpoints in service take at once, and how many wait for any slot.
func (b *Balancer) Load() (slots, waiting int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.endpoints {
		slots += e.slots()
	}
	return slots, b.waiting.Len()
}

// Do waits for a slot and calls send with it, once. It reports whether the
// answer is suspect: rejected, from a server whose answers are far worse than
// the others'. The error is that of ctx, if it ends first.
func (b *Balancer) Do(ctx context.Context, r Request, send func(context.Context, Slot) Result) (suspect bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := &call{Request: r, cancel: cancel, granted: make(chan Slot, 1)}
	leave := b.enqueue(c)
	select {
	case slot := <-c.granted:
		return b.finish(c, send(ctx, slot)), nil
	case <-ctx.Done():
		leave()
		b.finish(c, Result{}) // it may have been granted just now
		return false, ctx.Err()
	}
}

func (b *Balancer) enqueue(c *call) (leave func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	queue := &b.waiting
	if c.Careful || len(c.FailedOn) > 0 {
		queue = &b.careful
	}
	place := queue.PushBack(c)
	if c.Again {
		queue.MoveToFront(place)
	}
	b.dispatch(time.Now())
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		queue.Remove(place)
	}
}

// dispatch gives free slots to the calls that wait.
func (b *Balancer) dispatch(now time.Time) {
	if b.careful.Len() > 0 {
		b.serve(&b.careful, b.bestRecord()-nearlyAsGood, now)
	}
	b.serve(&b.waiting, 0, now)
}

func (b *Balancer) serve(queue *list.List, leastRecord float64, now time.Time) {
	for queue.Len() > 0 {
		var best *endpoint
		suits := b.suiting(queue.Front().Value.(*call), leastRecord)
		for _, e := range b.endpoints {
			if e.free(now) && suits(e) && (best == nil || e.load() < best.load()) {
				best = e
			}
		}
		if best == nil {
			return
		}
		c := queue.Remove(queue.Front()).(*call)
		c.on, c.started, c.position, c.hungFor = best, now, best.inFlight, best.hungFor
		best.inFlight++
		b.calls[c] = true
		c.granted <- Slot{URL: best.url, Limit: best.limit.n}
	}
}

// suiting returns a predicate for the endpoints that may take a call.
func (b *Balancer) suiting(c *call, leastRecord float64) func(*endpoint) bool {
	untried := func(e *endpoint) bool { return e.state == serving && !slices.Contains(c.FailedOn, e.url) }
	if len(c.FailedOn) > 0 && slices.ContainsFunc(b.endpoints, untried) {
		return untried
	}
	return func(e *endpoint) bool { return e.record.share() >= leastRecord }
}

func (b *Balancer) bestRecord() (best float64) {
	for _, e := range b.endpoints {
		if e.state == serving {
			best = max(best, e.record.share())
		}
	}
	return best
}

func (b *Balancer) finish(c *call, result Result) (suspect bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.on == nil {
		return false
	}
	e, now := c.on, time.Now()
	was := e.state
	delete(b.calls, c)
	e.inFlight--
	switch result.Outcome {
	case Answered, Rejected:
		b.times.add(now.Sub(c.started), result.Work)
		if !c.Careful { // that text has failed before, so it says little about the server
			e.record.add(result.Outcome == Answered)
		}
		suspect = result.Outcome == Rejected && e.record.farBelow(b.bestRecord())
		if suspect {
			e.eject(Result{Err: errors.New("its answers fail the checks far more often than the others'")}, now)
		} else {
			e.answered(c, result.Work, now)
		}
	case Full:
		e.full(c, result, now)
	case Refused, Failed:
		e.failed(c, result, now)
	case BadRequest:
		// Bad texts reach all servers equally,
		// so a server is at fault only if it fails on far more of them than the others.
		if len(c.FailedOn) == 0 {
			e.record.add(false)
		}
		if e.record.farBelow(b.bestRecord()) {
			e.eject(result, now)
		} else {
			e.working()
		}
	}
	if was == serving && e.state == ejected {
		b.config.Log.Warn(fmt.Sprintf("%s is left out until it recovers", e.url), "error", e.last.Err)
	} else if was == onTrial && e.state == serving {
		b.config.Log.Info(e.url + " is back")
	}
	b.dispatch(now)
	return suspect
}
