package balancer

import (
	"errors"
	"time"
)

const (
	strikesToEject = 3
	shortRest      = 50 * time.Millisecond // so that a request which failed goes elsewhere
	firstEjection  = time.Second           // doubled for each in a row
	longEjection   = 30 * time.Second
	longRetryAfter = 10 * time.Minute
)

type state int

const (
	serving state = iota
	ejected
	probing
	onTrial // it gets one request at a time, and the first decides
)

type endpoint struct {
	url      string
	inFlight int
	limit    limit
	times    times
	record   record

	state     state
	restUntil time.Time
	strikes   int           // failures since its last answer
	ejection  time.Duration // the length of the last, since its last answer
	hungFor   time.Duration // the longest that it kept a request, since its last answer
	last      Result        // its last failure
	lastAt    time.Time
}

func (e *endpoint) slots() int {
	switch e.state {
	case serving:
		return e.limit.n
	case onTrial:
		return 1
	}
	return 0
}

func (e *endpoint) free(now time.Time) bool {
	return e.inFlight < e.slots() && !now.Before(e.restUntil)
}

func (e *endpoint) load() float64 { return float64(e.inFlight+1) / float64(e.slots()) }

func (e *endpoint) rest(d time.Duration, now time.Time) {
	if until := now.Add(d); until.After(e.restUntil) {
		e.restUntil = until
	}
}

func (e *endpoint) answered(c *call, work float64, now time.Time) {
	e.times.add(now.Sub(c.started), work)
	e.limit.answered(work, e.inFlight+1, now)
	e.working()
}

// working clears an endpoint's failures, since it has shown that it can generate.
func (e *endpoint) working() {
	if e.state == serving || e.state == onTrial {
		e.state, e.strikes, e.ejection, e.hungFor = serving, 0, 0, 0
	}
}

// full handles a server that says it is busy. That is a failure only if it has none of our requests.
// Otherwise it reveals the server's limit.
func (e *endpoint) full(c *call, result Result, now time.Time) {
	if e.inFlight == 0 {
		e.failed(c, result, now)
		return
	}
	e.last, e.lastAt = result, now
	e.limit.full(max(c.position, e.inFlight), result.RetryAfter, now)
	e.rest(min(max(result.RetryAfter, shortRest), longRetryAfter), now)
}

func (e *endpoint) failed(c *call, result Result, now time.Time) {
	if errors.Is(result.Err, ErrHung) {
		e.hungFor = max(e.hungFor, now.Sub(c.started))
	}
	e.last, e.lastAt = result, now
	e.rest(min(max(result.RetryAfter, shortRest), longRetryAfter), now)
	e.strikes++
	if e.strikes >= strikesToEject || e.state == onTrial {
		e.eject(result, now)
	}
}

func (e *endpoint) eject(cause Result, now time.Time) {
	if e.state == ejected || e.state == probing {
		return // the requests that it had are still coming back
	}
	e.state, e.last, e.lastAt = ejected, cause, now
	e.ejection = min(max(2*e.ejection, firstEjection), longEjection)
	e.rest(e.ejection, now)
	e.limit.climbFrom(max(e.limit.n/2, firstLimit))
}

// times holds the latencies of recent answers.
type times struct {
	slowest       time.Duration
	seconds, work float64
}

func (t *times) add(took time.Duration, work float64) {
	const fade = 0.99
	t.slowest = max(time.Duration(fade*float64(t.slowest)), took, 1)
	t.seconds, t.work = fade*t.seconds+took.Seconds(), fade*t.work+work
}

// enough returns a timeout: twice the time that a request would take if it queued as long as the slowest one, and then
// generated its maximum of tokens.
func (t *times) enough(maxTokens int) time.Duration {
	return 2 * (t.slowest + time.Duration(t.seconds/max(t.work, 1)*float64(maxTokens)*float64(time.Second)))
}

// A record counts how many of a server's last sixty or so answers were usable.
type record struct{ accepted, rejected float64 }

// nearlyAsGood is how far below the best a record may be for a careful request.
const nearlyAsGood = 0.1

func (r *record) add(accepted bool) {
	const fade = 63.0 / 64
	r.accepted, r.rejected = fade*r.accepted, fade*r.rejected
	if accepted {
		r.accepted++
	} else {
		r.rejected++
	}
}

// share returns the rate of usable answers. It starts at one half, so that a long good record beats a short one.
func (r *record) share() float64 { return (r.accepted + 1) / (r.accepted + r.rejected + 2) }

func (r *record) farBelow(best float64) bool { return r.rejected > 4 && r.share() < best-0.3 }
