package worker

import (
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A Policy says how hard the runtime tries before it reports a failure.
type Policy struct {
	// Attempts counts deliveries, so a worker that crashes uses one up too.
	Attempts int
	// Backoff is the pause after the first failure. It doubles, up to a minute.
	Backoff time.Duration
	// Lease is how long after its last heartbeat a worker is considered dead.
	Lease time.Duration
	// Outage is how long work waits for a store that is down before its failures count as attempts.
	Outage time.Duration
	// Drain is how long a pool that is told to stop lets its files and shards finish. Other work is quick, or resumes.
	Drain time.Duration
}

// DefaultPolicy returns the policy of the nuruk command.
func DefaultPolicy() Policy {
	return Policy{Attempts: 4, Backoff: time.Second, Lease: 30 * time.Second, Outage: 10 * time.Minute}
}

// pause returns the time to wait after the nth failure in a row.
func (p Policy) pause(n int) (pause time.Duration) {
	schedule := backoff.ExponentialBackOff{
		InitialInterval:     p.Backoff,
		RandomizationFactor: 0.25,
		Multiplier:          2,
		MaxInterval:         time.Minute,
	}
	for range min(n, 20) {
		pause = schedule.NextBackOff()
	}
	return pause
}
