package balancer

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// These tests are simulations in synctest's clock, where a sleep takes no time.

const tokens = 100 // in the mean request

// A server works on slots requests at once, and queues the others.
type server struct {
	slots    chan struct{}
	perToken func(batch int) time.Duration

	inside atomic.Int64

	mu       sync.Mutex
	fault    func(context.Context) *Result
	limit    int
	arrivals []time.Time
	tokens   int
}

func newServer(slots int, perToken time.Duration) *server {
	return &server{slots: make(chan struct{}, slots), perToken: func(int) time.Duration { return perToken }}
}

func (s *server) capacity() float64 {
	return float64(cap(s.slots)) / s.perToken(cap(s.slots)).Seconds()
}

func (s *server) serve(ctx context.Context, slot Slot, size int) Result {
	s.inside.Add(1)
	defer s.inside.Add(-1)
	s.mu.Lock()
	fault := s.fault
	s.limit, s.arrivals = slot.Limit, append(s.arrivals, time.Now())
	s.mu.Unlock()
	if fault != nil {
		if result := fault(ctx); result != nil {
			return *result
		}
	}
	s.slots <- struct{}{}
	time.Sleep(time.Duration(size) * s.perToken(len(s.slots)))
	<-s.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens += size
	return Result{Outcome: Answered, Work: float64(size)}
}

func (s *server) set(fault func(context.Context) *Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault, s.arrivals, s.tokens = fault, nil, 0
}

// seen returns the requests and the tokens written since set, and the last request's limit.
func (s *server) seen() (arrivals []time.Time, tokens, limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals), s.tokens, s.limit
}

func always(result Result) func(context.Context) *Result {
	return func(context.Context) *Result { return &result }
}

// saturate keeps more requests waiting than the fleet can take, until the test ends.
func saturate(t *testing.T, fleet map[string]*server, senders int) *Balancer {
	probe := func(ctx context.Context, url string, cause error) error {
		if errors.Is(cause, ErrHung) {
			return fleet[url].serve(ctx, Slot{}, 1).Err
		}
		return nil
	}
	b := New(Config{Ceiling: 1024, Timeout: time.Hour, Probe: probe, Log: slog.New(slog.DiscardHandler)})
	b.Set(slices.Collect(maps.Keys(fleet)))
	var group sync.WaitGroup
	t.Cleanup(group.Wait)
	group.Go(func() { b.Run(t.Context()) })
	for i := range senders {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(1, uint64(i))); t.Context().Err() == nil; {
				_, _ = b.Do(t.Context(), Request{MaxTokens: 2 * tokens}, func(ctx context.Context, slot Slot) Result {
					return fleet[slot.URL].serve(ctx, slot, tokens/2+random.IntN(tokens+1))
				})
			}
		})
	}
	return b
}

// requireFull measures for two minutes.
func requireFull(t *testing.T, servers ...*server) {
	t.Helper()
	for _, s := range servers {
		s.set(nil)
	}
	time.Sleep(2 * time.Minute)
	for i, s := range servers {
		_, written, _ := s.seen()
		require.Greater(t, float64(written)/120, 0.95*s.capacity(), "server %d", i)
	}
}

func TestUnequalServersAreKeptFullButNotFlooded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batching := newServer(200, 0)
		batching.perToken = func(batch int) time.Duration { return 20*time.Millisecond + time.Duration(batch)*50*time.Microsecond }
		fleet := map[string]*server{"small": newServer(4, 10*time.Millisecond), "large": newServer(90, 30*time.Millisecond), "batching": batching}
		saturate(t, fleet, 2000)
		time.Sleep(2 * time.Minute)
		requireFull(t, slices.Collect(maps.Values(fleet))...)
		for name, s := range fleet {
			_, _, limit := s.seen()
			require.LessOrEqual(t, limit, max(4*cap(s.slots), 32), name)
		}
	})
}

func TestAFailingServerIsEjectedAndTakenBack(t *testing.T) {
	for name, fault := range map[string]func(context.Context) *Result{
		"failing": always(Result{Outcome: Failed, Err: errors.New("reset")}),
		"loading": always(Result{Outcome: Full, Err: errors.New("503")}),
		"garbled": func(context.Context) *Result {
			time.Sleep(time.Second)
			return &Result{Outcome: Rejected, Work: 1}
		},
		"hanging": func(ctx context.Context) *Result {
			<-ctx.Done()
			return &Result{Outcome: Failed, Err: context.Cause(ctx)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				good, bad := newServer(8, 10*time.Millisecond), newServer(8, 10*time.Millisecond)
				b := saturate(t, map[string]*server{"good": good, "bad": bad}, 200)
				time.Sleep(time.Minute)
				bad.set(fault)
				time.Sleep(time.Minute)
				bad.set(fault)
				requireFull(t, good)
				arrivals, _, _ := bad.seen()
				require.Less(t, len(arrivals), 8, "it gets a trial every half minute")
				require.Nil(t, b.Outage())
				require.LessOrEqual(t, bad.inside.Load(), int64(1), "it holds none of the requests from before")

				bad.set(nil)
				time.Sleep(5 * time.Minute)
				requireFull(t, good, bad)
			})
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(8, 10*time.Millisecond)
		saturate(t, map[string]*server{"gateway": s}, 50)
		time.Sleep(time.Minute)
		s.set(always(Result{Outcome: Full, RetryAfter: 90 * time.Second, Err: errors.New("429")}))
		time.Sleep(100 * time.Second)
		arrivals, _, _ := s.seen()
		require.GreaterOrEqual(t, arrivals[1].Sub(arrivals[0]), 90*time.Second)
	})
}

func TestAnOutageNamesItsCauseAndEndsWithANewServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, fresh := newServer(8, 10*time.Millisecond), newServer(8, 10*time.Millisecond)
		old.set(always(Result{Outcome: Refused, Err: errors.New("401")}))
		b := saturate(t, map[string]*server{"old": old, "fresh": fresh}, 50)
		b.Set([]string{"old"})
		time.Sleep(time.Minute)
		require.EqualError(t, b.Outage().Cause, "old: 401")
		require.True(t, b.Outage().Refused)
		b.Set(nil)
		require.EqualError(t, b.Outage().Cause, "none is listed")
		b.Set([]string{"fresh"})
		requireFull(t, fresh)
		require.Nil(t, b.Outage())
	})
}
