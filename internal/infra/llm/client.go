package llm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"nuruk/internal/infra/llm/balancer"
	"nuruk/internal/schemas/run"
)

const (
	// blameToGiveUp is how often in a row a request must fail on a server that
	// answers a greeting straight after. Even if a server fails half of all
	// requests at random, that is 1 in 65,000.
	blameToGiveUp = 8
	// refusalsToGiveUp takes its place for a 4xx, which does not come at random.
	refusalsToGiveUp = 3
	// failuresToGiveUp is for a request that takes its server down with it. It
	// counts only the failures between which other requests were answered.
	failuresToGiveUp = 50
)

// A client sends a model's requests through a balancer until they are answered.
type client struct {
	caller
	balancer *balancer.Balancer
	answers  atomic.Int64
}

func newClient(llm run.LLM, log *slog.Logger) *client {
	c := &client{caller: newCaller(llm)}
	c.balancer = balancer.New(balancer.Config{Ceiling: llm.Concurrency, Timeout: time.Duration(llm.Timeout), Probe: c.probe, Log: log})
	c.balancer.Set(llm.Endpoints)
	return c
}

// An exchange is one sending of a request.
type exchange struct {
	balancer.Slot
	balancer.Result
	took     time.Duration
	reply    Reply
	tokens   Tokens
	rejected string // why the reply is of no use
}

// A payer allows each exchange, and is told of it.
type payer interface {
	open() error
	settle(exchange)
}

// ask waits for as long as ctx lets it, whatever the servers do.
func (c *client) ask(ctx context.Context, request Request, p payer) (Reply, error) {
	want := balancer.Request{MaxTokens: request.MaxTokens, Careful: request.Careful}
	for past := new(failures); ; want.Again = true {
		var x exchange
		suspect, err := c.balancer.Do(ctx, want, func(timed context.Context, slot balancer.Slot) balancer.Result {
			if x.Err = p.open(); x.Err != nil {
				return x.Result
			}
			x = c.exchange(timed, slot, request)
			p.settle(x)
			if (x.Outcome == balancer.Failed || x.Outcome == balancer.Refused) && c.blame(ctx, timed, x, past) {
				return balancer.Result{Outcome: balancer.BadRequest, Err: x.Err}
			}
			return x.Result
		})
		if past.blamed > 0 {
			want.FailedOn = append(want.FailedOn, x.URL)
		}
		switch {
		case err != nil:
			return Reply{}, err
		case x.Outcome == balancer.Abandoned:
			return Reply{}, x.Err
		case suspect && !want.Careful:
			want.Careful = true
		case x.Err == nil:
			return x.reply, nil
		case past.blamed >= blameToGiveUp, past.blamed >= refusalsToGiveUp && x.Outcome == balancer.Refused:
			return Reply{Finish: Unanswerable, Text: x.Err.Error()}, nil
		case past.amidAnswers == failuresToGiveUp:
			return Reply{}, fmt.Errorf("it failed %d times while others were answered, and may be crashing the servers; last on %s: %w", failuresToGiveUp, x.URL, x.Err)
		}
	}
}

// failures is those of one request.
type failures struct {
	all, amidAnswers, blamed int
	answers                  int64 // the client's, at the last
}

// blame counts a failure, and reports whether the request itself is at fault.
func (c *client) blame(ctx, timed context.Context, x exchange, past *failures) bool {
	if answers := c.answers.Load(); answers != past.answers {
		past.answers, past.amidAnswers = answers, past.amidAnswers+1
	}
	if timed.Err() != nil { // it hung, so the greeting needs time of its own
		var cancel func()
		timed, cancel = context.WithTimeout(ctx, x.took)
		defer cancel()
	}
	// A server that sent an error is up, and may have only this text against it.
	// A cut connection or a hang is put down to the server, until it keeps happening to one request.
	past.all++
	_, sentError := errors.AsType[*statusError](x.Err)
	suspect := sentError || errors.Is(x.Err, errMalformed) || past.all > 2
	if suspect && c.greet(timed, x.URL) == nil {
		past.blamed++
	} else {
		past.blamed = 0
	}
	return past.blamed > 0
}

func (c *client) exchange(ctx context.Context, slot balancer.Slot, request Request) exchange {
	x, start := exchange{Slot: slot}, time.Now()
	x.reply, x.tokens, x.Err = c.chat(ctx, slot.URL, request)
	x.took = time.Since(start)
	switch {
	case x.Err == nil:
		c.answers.Add(1)
		x.Outcome, x.Work = balancer.Answered, x.tokens.Work()
		if x.rejected = request.Check(x.reply); x.rejected != "" {
			x.Outcome = balancer.Rejected
		}
	case ctx.Err() == nil || errors.Is(x.Err, balancer.ErrHung):
		x.Result = resultOf(x.Err)
	}
	return x
}
