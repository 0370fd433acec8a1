package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// A server is scripted: it looks translations up, and takes the time that a
// model with its slots and speed would.
type server struct {
	*httptest.Server
	phrases map[string]phrase
	speed   float64 // tokens a second in one slot
	queue   int     // beyond this many waiting it answers 503; 0 is no limit

	mu     sync.Mutex
	freeAt []time.Time // by slot
	inside int
	served []service
}

// A service is a request's time in a slot.
type service struct {
	arrived, from, to time.Time
	tokens            int
}

// newFleet has 16 to 96 slots a server, and a threefold range of speed a slot.
// Every third server has a short queue.
func newFleet(size int, capacity float64, phrases map[string]phrase) (fleet []*server) {
	random, total := rand.New(rand.NewPCG(1, 0)), 0.0
	for i := range size {
		s := &server{phrases: phrases, speed: 1 + 2*random.Float64(), freeAt: make([]time.Time, 16+random.IntN(81))}
		if i%3 == 0 {
			s.queue = len(s.freeAt) / 4
		}
		s.Server = httptest.NewServer(s)
		fleet, total = append(fleet, s), total+s.speed*float64(len(s.freeAt))
	}
	for _, s := range fleet {
		s.speed *= capacity / total
	}
	return fleet
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct {
			Content string `json:"content"`
		} `json:"messages"`
	}
	if r.Method == http.MethodGet {
		return
	} else if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	lines, tokens := strings.Split(request.Messages[1].Content, "\n"), 0
	for i, line := range lines {
		lines[i], tokens = s.phrases[line].korean, tokens+s.phrases[line].tokens
	}
	done, admitted := s.admit(tokens)
	if !admitted {
		http.Error(w, `{"message": "The request queue is full."}`, http.StatusServiceUnavailable)
		return
	}
	select {
	case <-time.After(time.Until(done)):
	case <-r.Context().Done():
	}
	s.mu.Lock()
	s.inside--
	s.mu.Unlock()
	content, _ := json.Marshal("<translated>" + strings.Join(lines, "\n") + "</translated>")
	fmt.Fprintf(w,
		`{"choices": [{"message": {"content": %s}, "finish_reason": "stop"}], "usage": {"prompt_tokens": %d, "completion_tokens": %[2]d}}`,
		content, tokens)
}

// admit books the slot that is free first, so that a late timer here costs no capacity.
func (s *server) admit(tokens int) (done time.Time, admitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue > 0 && s.inside >= len(s.freeAt)+s.queue {
		return done, false
	}
	now := time.Now()
	slot := slices.Index(s.freeAt, slices.MinFunc(s.freeAt, time.Time.Compare))
	from := later(now, s.freeAt[slot])
	done = from.Add(time.Duration(float64(tokens) / s.speed * float64(time.Second)))
	s.inside, s.freeAt[slot], s.served = s.inside+1, done, append(s.served, service{now, from, done, tokens})
	return done, true
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// stopAll stops the fleet, and returns what it has served.
func stopAll(fleet []*server) (all []service) {
	for _, s := range fleet {
		s.Close()
		all = append(all, s.served...)
	}
	slices.SortFunc(all, func(a, b service) int { return a.arrived.Compare(b.arrived) })
	return all
}

// rate returns the tokens a second that were written between two times.
func rate(served []service, from, to time.Time) float64 {
	var tokens float64
	for _, s := range served {
		if overlap := min(s.to.Sub(from), to.Sub(s.from), s.to.Sub(s.from), to.Sub(from)); overlap > 0 {
			tokens += float64(s.tokens) * float64(overlap) / float64(s.to.Sub(s.from))
		}
	}
	return tokens / to.Sub(from).Seconds()
}
