package balancer

import "time"

const (
	firstLimit = 16
	// usefulGain is the rise in throughput that a doubling of the limit must bring for another doubling to follow.
	usefulGain = 1.1
	// holdRounds is how long a limit stays before it is tested again.
	holdRounds = 32
)

// A limit is how many requests a server gets at once.
//
// It doubles for as long as that raises the server's throughput, and stays
// halfway through the first doubling that does not, which leaves a queue at the
// server to keep its batch full. Latency is no guide: a batching server slows every request
// long before it is full. From time to time the limit climbs again from lower
// down, in case the server has changed.
type limit struct {
	n, ceiling int

	best      float64 // the throughput to beat, while it climbs
	hold      int     // the rounds left until it does again
	holdUntil time.Time
	told      bool // the server itself said that it was full
	round     round
}

// A round measures throughput at one limit, once the requests from before it have left.
type round struct {
	answers int
	from    time.Time
	work    float64
	load    int // the sum, over its answers, of the requests in flight
}

func newLimit(ceiling int) limit { return limit{n: min(firstLimit, ceiling), ceiling: ceiling} }

func (l *limit) climbFrom(n int) { *l = limit{n: min(max(n, 1), l.ceiling), ceiling: l.ceiling} }

func (l *limit) answered(work float64, inFlight int, now time.Time) {
	r, length := &l.round, max(2*l.n, 32)
	r.answers++
	if r.answers <= l.n {
		r.from = now
		return
	}
	r.work, r.load = r.work+work, r.load+inFlight
	if measured := r.answers - l.n; measured >= length && now.After(r.from) {
		throughput, used := r.work/now.Sub(r.from).Seconds(), 2*r.load > measured*l.n
		*r = round{}
		if used { // otherwise it measured how much there was to do
			l.judge(throughput, now)
		}
	}
}

func (l *limit) judge(throughput float64, now time.Time) {
	switch {
	case l.hold > 1:
		l.hold--
	case now.Before(l.holdUntil):
	case l.hold == 1 && !l.told:
		l.climbFrom(l.n / 4)
	case throughput > usefulGain*l.best && l.n < l.ceiling:
		l.climbFrom(2 * l.n)
		l.best = throughput
	default:
		if throughput <= usefulGain*l.best {
			l.n -= l.n / 4
		}
		l.hold, l.told = holdRounds, false
	}
}

// full lowers the limit to n, since the server has said that it has no more room.
// Probing that limit again may cost a pause, so it is held fifty times as long as usual.
func (l *limit) full(n int, pause time.Duration, now time.Time) {
	l.climbFrom(min(l.n, n))
	l.hold, l.told, l.holdUntil = holdRounds/4, true, now.Add(min(50*pause, 2*time.Minute))
}
