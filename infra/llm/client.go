package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"nuruk/infra/worker"
	"nuruk/schemas/run"
)

// A client spreads requests over one model's endpoints.
type client struct {
	model, key string
	http       *http.Client
	slots      chan struct{}

	mu        sync.Mutex
	endpoints []*endpoint
}

type endpoint struct {
	url       string
	inFlight  int
	restUntil time.Time // after a failure
}

func newClient(llm run.LLM) *client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, llm.Concurrency
	c := &client{
		model: llm.Model,
		key:   os.Getenv(llm.APIKeyEnv),
		http:  &http.Client{Transport: transport, Timeout: 15 * time.Minute},
		slots: make(chan struct{}, llm.Concurrency*len(llm.Endpoints)),
	}
	for _, url := range llm.Endpoints {
		c.endpoints = append(c.endpoints, &endpoint{url: url})
	}
	return c
}

// ask tries every endpoint before it gives up. Its error tells the worker
// runtime what to do: wait for servers that are down or full, and never repeat
// a request that they refuse.
func (c *client) ask(ctx context.Context, request Request) (reply Reply, err error) {
	body, err := request.body(c.model)
	if err != nil {
		return reply, err
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return reply, ctx.Err()
	}
	for range len(c.endpoints) + 2 {
		if reply, err = c.send(ctx, body); err == nil || ctx.Err() != nil {
			return reply, err
		}
	}
	status, answered := errors.AsType[*statusError](err)
	switch {
	case errors.Is(err, errMalformed), answered && status.code == http.StatusInternalServerError:
		return reply, err
	case answered && status.code < 500 && status.code != http.StatusTooManyRequests && status.code != http.StatusRequestTimeout:
		return reply, worker.Permanent(err)
	}
	return reply, worker.Wait(fmt.Errorf("no server for %s takes requests: %w", c.model, err))
}

func (c *client) send(ctx context.Context, body []byte) (reply Reply, err error) {
	e, rest := c.take()
	var nextRest time.Duration
	defer func() { c.release(e, nextRest) }()
	select {
	case <-time.After(rest):
	case <-ctx.Done():
		return reply, ctx.Err()
	}

	data, err := call(ctx, c.http, http.MethodPost, e.url+"/chat/completions", c.key, body)
	if err == nil {
		reply, err = parseReply(data)
	}
	status, answered := errors.AsType[*statusError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return reply, err
	case answered && status.overflow():
		return Reply{Finish: Overflow}, nil
	case answered:
		nextRest = min(status.retryAfter, time.Minute)
	}
	nextRest = max(nextRest, 500*time.Millisecond)
	return reply, fmt.Errorf("%s: %w", e.url, err)
}

// take returns the least loaded endpoint that is not resting, or else the one
// whose rest ends first, and how long that is.
func (c *client) take() (best *endpoint, rest time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, e := range c.endpoints {
		left := max(e.restUntil.Sub(now), 0)
		if best == nil || left < rest || left == rest && e.inFlight < best.inFlight {
			best, rest = e, left
		}
	}
	best.inFlight++
	return best, rest
}

func (c *client) release(e *endpoint, rest time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.inFlight--
	if rest > 0 {
		e.restUntil = time.Now().Add(rest)
	}
}
