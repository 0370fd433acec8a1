package run

import (
	"maps"
	"slices"
	"time"

	"nuruk/internal/schemas/failure"
	"nuruk/internal/schemas/recipe"
)

// Seconds is a duration as it is stored.
type Seconds float64

// Duration converts it.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// A Policy is the recipe's recovery, with its defaults filled in.
type Policy struct {
	Attempts    int                              `json:"attempts"`
	Resends     int                              `json:"resends"`
	Backoff     Seconds                          `json:"backoff_seconds"`
	HangAfter   Seconds                          `json:"hang_after_seconds"`
	StartWithin Seconds                          `json:"start_within_seconds"`
	Spike       float64                          `json:"spike"`
	SkipSteps   int                              `json:"skip_steps"`
	ExcludeFor  Seconds                          `json:"exclude_for_seconds"`
	Probation   Seconds                          `json:"probation_seconds"`
	MaxExcluded float64                          `json:"max_excluded"`
	Shrink      bool                             `json:"shrink"`
	On          map[failure.Class]failure.Action `json:"on,omitzero"`
}

// PolicyOf takes a parsed recipe's.
func PolicyOf(r *recipe.Recovery) Policy {
	seconds := func(d recipe.Duration) Seconds { return Seconds(time.Duration(d).Seconds()) }
	p := Policy{
		Attempts: r.Attempts, Resends: *r.Resends, Backoff: seconds(r.Backoff), HangAfter: seconds(r.HangAfter), StartWithin: seconds(r.StartWithin),
		Spike: r.Spike, SkipSteps: r.SkipSteps, ExcludeFor: seconds(r.ExcludeFor), Probation: seconds(r.Probation),
		MaxExcluded: *r.MaxExcluded, Shrink: *r.Shrink, On: map[failure.Class]failure.Action{},
	}
	for class, action := range r.On {
		p.On[failure.Class(class)] = failure.Action(action)
	}
	return p
}

// A Decision is what follows a failure, or what a person has ordered.
type Decision struct {
	Made   time.Time      `json:"made"`
	Action failure.Action `json:"action"`
	Reason string         `json:"reason"`
	Class  failure.Class  `json:"class,omitzero"`
	Node   string         `json:"node,omitzero"`
	Manual bool           `json:"manual,omitzero"`
	// The job that failed had saved a new checkpoint.
	Progressed bool `json:"progressed,omitzero"`
	// What it had to do without, such as the history.
	Lacked string `json:"lacked,omitzero"`

	// The work goes on no sooner.
	NotBefore time.Time `json:"not_before,omitzero"`
	// When the node's exclusion ends. Absent if a person must restore it.
	Until time.Time `json:"until,omitzero"`
	// The largest micro batch from now on.
	MicroBatch int `json:"micro_batch,omitzero"`
	// Checkpoints from this step on are set aside.
	BadFrom int `json:"bad_from,omitzero"`
	// Steps that are to make no update.
	Skip []int `json:"skip,omitzero"`
}

// A Standing is what is held against a node, across runs.
type Standing struct {
	Reason string    `json:"reason"`
	Manual bool      `json:"manual,omitzero"`
	Since  time.Time `json:"since"`
	// It is excluded until then, or for good if this is absent.
	Until time.Time `json:"until,omitzero"`
	// After that, it is used only if it is needed until then.
	Probation time.Time `json:"probation,omitzero"`
}

// Excluded reports whether no job may have the node.
func (s Standing) Excluded(now time.Time) bool {
	return !s.Since.IsZero() && (s.Until.IsZero() || now.Before(s.Until))
}

// A Cluster is what is known of a partition's nodes.
type Cluster struct {
	// Usable says whether Slurm would start a job on each. Nil if there is no cluster, or it does not answer.
	Usable    map[string]bool
	Standings map[string]Standing
}

// Nodes returns, in order, those that a job may have and those that are excluded.
func (c Cluster) Nodes(now time.Time) (free, excluded []string) {
	for _, node := range slices.Sorted(maps.Keys(c.Usable)) {
		if c.Standings[node].Excluded(now) {
			excluded = append(excluded, node)
		} else if c.Usable[node] {
			free = append(free, node)
		}
	}
	return free, excluded
}

// Fit returns the settings for a job that starts now, with the same global batch: as
// many nodes as can be had, and a micro batch no larger than t's. It is false if the job must wait.
func (t Train) Fit(c Cluster, shrink bool, now time.Time) (Train, bool) {
	free, excluded := c.Nodes(now)
	t.Exclude = append(t.Exclude, excluded...)
	if c.Usable != nil && len(free) < t.Nodes {
		if !shrink {
			return t, false
		}
		for t.Nodes = len(free); t.Nodes > 0 && t.Training.GlobalBatch%t.Ranks() != 0; {
			t.Nodes--
		}
		if t.Nodes == 0 {
			return t, false
		}
	}
	for t.Training.GlobalBatch/t.Ranks()%t.MicroBatch != 0 {
		t.MicroBatch--
	}
	// Slurm has no preferences, so as many nodes on probation as can be spared are left out.
	slices.SortStableFunc(free, func(a, b string) int { return c.Standings[b].Probation.Compare(c.Standings[a].Probation) })
	for _, node := range free[:max(len(free)-t.Nodes, 0)] {
		if now.Before(c.Standings[node].Probation) {
			t.Exclude = append(t.Exclude, node)
		}
	}
	return t, true
}

// A Warning is the monitor's word that a node may be about to fail.
type Warning struct {
	Node string    `json:"node"`
	Time time.Time `json:"time"`
	// What stood out, such as "interrupts low".
	Signals []string `json:"signals"`
}
