package dashboard

import (
	"strings"
	"time"
)

// A failure is a failed try, and what followed. Action is empty while nothing has been decided.
type failure struct {
	Time     time.Time `json:"time"`
	Service  string    `json:"service"`
	Corpus   string    `json:"corpus,omitzero"`
	Shard    string    `json:"shard,omitzero"`
	Attempt  int64     `json:"attempt"`
	Step     int64     `json:"step,omitzero"` // the last that a training job took
	Class    string    `json:"class,omitzero"`
	Host     string    `json:"host,omitzero"`
	Evidence string    `json:"evidence"`
	Action   string    `json:"action,omitzero"`
	Reason   string    `json:"reason,omitzero"`
}

// Why returns the reason, less the evidence with which it may start.
func (f failure) Why() string {
	if _, rest, quotes := strings.Cut(f.Reason, f.Evidence); quotes && f.Evidence != "" {
		return strings.TrimLeft(rest, "; ")
	}
	return f.Reason
}

// placeFailures puts a job that took no step where it would have begun.
func (p *trainingPage) placeFailures() {
	reached := map[int64]int64{}
	var saved int64
	for _, a := range p.Attempts {
		reached[a.Attempt] = saved
		if a.FromStep != nil {
			reached[a.Attempt] = *a.FromStep
		}
		if a.SavedStep != nil {
			saved = *a.SavedStep
		}
	}
	for _, point := range p.Curve {
		reached[point.Attempt] = point.Step
	}
	for i := range p.Failures {
		p.Failures[i].Step = reached[p.Failures[i].Attempt]
	}
}
