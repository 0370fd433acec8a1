package monitor

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"nuruk/schemas/run"
)

// The counts are of scrapes.
const (
	learning = 20  // before a node's own past is trusted
	memory   = 100 // how far back that past reaches
	settling = 6   // how long after the fleet starts or stops its nodes may still differ
	// A deviation must show in so many of the last few, which allows for a checkpoint or a lost scrape in between.
	lasting, lastFew = 3, 7

	fewestPeers = 3
	// A family adds to a node's score what it deviates beyond unusual,
	// up to mostOfOne, so no single one reaches alarming.
	unusual, mostOfOne, alarming = 2.0, 3.0, 5.0
	// restartFactor is the change in the fleet's runnable processes that is taken for a job's start or end.
	restartFactor = 2.5
	riseHalfLife  = 3 * time.Hour
	quietFor      = time.Hour
)

// A Detector compares each node with its peers, and that difference with the node's
// own past. What moves all nodes together, such as a checkpoint, cancels out.
type Detector struct {
	signals   []Signal
	nodes     map[string]*watched
	activity  float64 // the fleet's usual runnable processes
	unsettled int
	last      time.Time
}

type watched struct {
	before     Reading
	pasts      []past
	deviations []float64
	alarms     uint // a bit for each scrape
	warned     run.Warning
}

// A past is a node's usual difference from its peers in one signal, or its recent rise.
type past struct {
	mean, noise float64
	seen        int
}

// NewDetector returns a detector that has seen no nodes.
func NewDetector() *Detector {
	return &Detector{signals: Signals(), nodes: map[string]*watched{}, activity: math.NaN()}
}

// Deviations returns how far a node stood out at the last scrape, by signal: in units
// of its noise, and in the bad direction. A rise is a share of what is alarming.
func (d *Detector) Deviations(node string) []float64 { return d.nodes[node].deviations }

// Observe takes one scrape of the fleet, and returns the new warnings.
func (d *Detector) Observe(now time.Time, readings map[string]*Reading) (warnings []run.Warning) {
	names := slices.Sorted(maps.Keys(readings))
	nodes, values := make([]*watched, len(names)), make([]float64, len(names))
	for i, name := range names {
		if d.nodes[name] == nil {
			d.nodes[name] = &watched{pasts: make([]past, len(d.signals)), deviations: make([]float64, len(d.signals))}
		}
		nodes[i] = d.nodes[name]
	}
	d.unsettled = max(d.unsettled-1, 0)
	for s := range d.signals {
		for i, node := range nodes {
			values[i], node.deviations[s] = d.signals[s].value(&node.before, readings[names[i]]), 0
		}
		if d.signals[s].kind == rise {
			d.addRises(s, nodes, values, now.Sub(d.last))
		} else {
			d.compare(s, nodes, values)
		}
	}
	d.last = now
	for i, node := range nodes {
		for source, sample := range readings[names[i]] {
			if !sample.Time.IsZero() {
				node.before[source] = sample
			}
		}
		if signs := d.judge(node); signs != nil &&
			(now.Sub(node.warned.Time) > quietFor || !slices.Equal(signs, node.warned.Signals)) {
			node.warned = run.Warning{Node: names[i], Time: now, Signals: signs}
			clear(node.pasts) // so that one lasting change is one warning
			warnings = append(warnings, node.warned)
		}
	}
	return warnings
}

// addRises passes over a rise that most nodes share, as when a switch restarts.
func (d *Detector) addRises(s int, nodes []*watched, rises []float64, elapsed time.Duration) {
	kept, shared := math.Exp2(-float64(elapsed)/float64(riseHalfLife)), median(rises) > 0
	for i, node := range nodes {
		p := &node.pasts[s]
		p.mean *= kept
		if rises[i] > 0 && !shared {
			p.mean += rises[i]
			node.deviations[s] = p.mean / d.signals[s].floor
		}
	}
}

func (d *Detector) compare(s int, nodes []*watched, levels []float64) {
	signal := &d.signals[s]
	for i := range levels {
		levels[i] = math.Log(levels[i] + signal.offset)
	}
	usual := median(levels)
	if signal.source == Runnable && !math.IsNaN(usual) {
		if math.IsNaN(d.activity) || math.Abs(usual-d.activity) > math.Log(restartFactor) {
			d.activity, d.unsettled = usual, settling
		}
		d.activity += (usual - d.activity) / learning
	}
	distances := make([]float64, len(nodes))
	for i, node := range nodes {
		distances[i] = math.Abs(levels[i] - usual - node.pasts[s].mean)
	}
	spread := 1.48 * median(distances) // the standard deviation, if they are normal

	for i, node := range nodes {
		p, off := &node.pasts[s], levels[i]-usual-node.pasts[s].mean
		noise := max(p.noise, spread, signal.floor)
		switch {
		case d.unsettled == 1 && signal.source == Runnable && math.Abs(off) > math.Log(restartFactor): // it has joined the job, or left it
			clear(node.pasts)
			continue
		case math.IsNaN(off) || d.unsettled > 0:
			continue
		case p.seen >= learning:
			node.deviations[s] = signal.bad * off / noise
			off = min(max(off, -unusual*noise), unusual*noise) // a fault is not to become the past
		}
		p.seen++
		weight := 1 / float64(min(p.seen, memory))
		p.mean += weight * off
		if p.seen > 1 {
			p.noise += weight * (1.25*math.Abs(off) - p.noise)
		}
	}
}

// judge returns the signals behind an alarm, or nil.
func (d *Detector) judge(node *watched) (signs []string) {
	var score, inFamily float64
	decisive := false
	for s, deviation := range node.deviations {
		signal := &d.signals[s]
		if s > 0 && signal.family != d.signals[s-1].family {
			score, inFamily = score+inFamily, 0
		}
		if signal.kind == rise && deviation >= 1 {
			decisive, signs = true, append(signs, signal.Name)
		} else if signal.kind != rise && deviation > unusual {
			inFamily = max(inFamily, min(deviation-unusual, mostOfOne))
			if deviation > unusual+1 {
				signs = append(signs, signal.Name)
			}
		}
	}
	node.alarms <<= 1
	if score >= alarming {
		node.alarms |= 1
	}
	if decisive || score >= alarming && bits.OnesCount(node.alarms%(1<<lastFew)) >= lasting {
		node.alarms = 0
		return signs
	}
	return nil
}

// median passes over NaN, and is NaN for too few peers.
func median(values []float64) float64 {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) < fewestPeers {
		return math.NaN()
	}
	slices.Sort(known)
	return known[len(known)/2]
}
