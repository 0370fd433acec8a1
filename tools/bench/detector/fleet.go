package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	m "nuruk/services/monitor"
)

const (
	nodes, spares                = 63, 3
	interval                     = 30 * time.Second
	restartsPerDay, faultsPerDay = 1.0, 1.0
	perDay                       = int(24 * time.Hour / interval)
)

// The shapes of a fault, as large clusters report them. Their sizes are assumed.
var shapes = []string{
	"interrupts and processes collapse",
	"page-outs and GETATTR latency spike",
	"remapped rows grow",
	"an Xid with no forewarning",
}

type levels [m.Xid + 1]float64

// working is a training node's usual levels: gauges as they are, counters per second, and GETATTR's time per request.
var working = levels{
	m.Interrupts:        300_000,
	m.Runnable:          30,
	m.PageOuts:          800,
	m.GetattrSeconds:    0.001,
	m.Getattrs:          50,
	m.GPUUtilisation:    96,
	m.Power:             850,
	m.Clock:             1900,
	m.Temperature:       66,
	m.MemoryTemperature: 72,
	m.PCIeReplays:       0.01,
	m.PortErrors:        0.01,
}

// noise is the standard deviation of each level's logarithm.
var noise = levels{
	m.Interrupts:        0.08,
	m.Runnable:          0.15,
	m.PageOuts:          0.5,
	m.GetattrSeconds:    0.3,
	m.Getattrs:          0.3,
	m.GPUUtilisation:    0.04,
	m.Power:             0.05,
	m.Clock:             0.01,
	m.Temperature:       0.015,
	m.MemoryTemperature: 0.015,
	m.PCIeReplays:       1,
	m.PortErrors:        1,
}

// A change multiplies some levels.
type change map[m.Source]float64

var (
	idle = change{
		m.Interrupts:        0.05,
		m.Runnable:          0.06,
		m.PageOuts:          0.2,
		m.GPUUtilisation:    0.01,
		m.Power:             0.17,
		m.Clock:             0.1,
		m.Temperature:       0.55,
		m.MemoryTemperature: 0.55,
	}
	checkpoint = change{
		m.Interrupts:     1.6,
		m.Runnable:       0.7,
		m.PageOuts:       60,
		m.GetattrSeconds: 15,
		m.GPUUtilisation: 0.1,
		m.Power:          0.3,
	}
	// What happens to one healthy node now and then: a log rotation, a slow NFS call, a stalled loader, a warm spell, a noisy link, a lull.
	harmless = []change{
		{
			m.PageOuts: 40,
			m.Runnable: 1.3,
		},
		{m.GetattrSeconds: 12},
		{m.GPUUtilisation: 0.4, m.Power: 0.6},
		{m.Temperature: 1.15, m.MemoryTemperature: 1.15},
		{m.PortErrors: 200},
		{m.Interrupts: 0.5},
		{m.Runnable: 0.4},
	}
)

type node struct {
	name        string
	own, drift  levels // logarithms
	reading     m.Reading
	spare       bool
	spell       change
	spellEnds   int
	restartEnds int
}

type fault struct {
	shape      int
	node       *node
	start, end int // the job dies at the end
	change     change
}

// A fleet is one job's nodes and its spares.
type fleet struct {
	*rand.Rand
	nodes    []*node
	readings map[string]*m.Reading
	tick     int
	fault    *fault
	faults   []*fault
}

func newFleet(seed uint64) *fleet {
	f := &fleet{Rand: rand.New(rand.NewPCG(seed, 0)), readings: map[string]*m.Reading{}}
	for i := range nodes {
		n := &node{name: fmt.Sprint("n", i), spare: i >= nodes-spares}
		for s := range n.own {
			n.own[s] = 1.5 * noise[s] * f.NormFloat64()
		}
		f.nodes, f.readings[n.name] = append(f.nodes, n), &n.reading
	}
	return f
}

func (f *fleet) now() time.Time { return time.Unix(1e9, 0).Add(time.Duration(f.tick) * interval) }

func (f *fleet) daily(times float64) bool { return f.Float64() < times/float64(perDay) }

func (f *fleet) between(low, high float64) float64 { return low * math.Pow(high/low, f.Float64()) }

// step makes the next scrape.
func (f *fleet) step() {
	f.tick++
	switch running := f.tick > f.nodes[0].restartEnds+40; {
	case f.fault != nil && f.tick > f.fault.end:
		for _, n := range f.nodes {
			if n.spare {
				n.spare, f.fault.node.spare = false, true
				break
			}
		}
		f.fault = nil
		f.restart()
	case f.fault != nil || !running:
	case f.daily(restartsPerDay):
		f.restart()
	case f.daily(faultsPerDay):
		f.breakOne()
	}
	for _, n := range f.nodes {
		f.measure(n)
	}
}

// restart idles every node for some minutes, and brings them back a little apart.
func (f *fleet) restart() {
	ends := f.tick + 6 + f.IntN(20)
	for _, n := range f.nodes {
		n.restartEnds = ends + f.IntN(3)
	}
}

func (f *fleet) breakOne() {
	n := f.nodes[f.IntN(nodes)]
	if n.spare {
		return
	}
	f.fault = &fault{shape: len(f.faults) % len(shapes), node: n, start: f.tick, end: f.tick + 5 + f.IntN(15)}
	switch f.faults = append(f.faults, f.fault); f.fault.shape {
	case 0:
		f.fault.change = change{m.Interrupts: f.between(0.1, 0.4), m.Runnable: f.between(0.05, 0.3)}
	case 1:
		f.fault.change = change{m.PageOuts: f.between(20, 200), m.GetattrSeconds: f.between(6, 50)}
	case 2:
		f.fault.end = f.tick + 120 + f.IntN(240)
	case 3:
		n.reading[m.Xid].Value += 79
		f.fault.end = f.tick + 1
	}
}

func (f *fleet) measure(n *node) {
	level := working
	apply := func(c change, strength float64) {
		for s, factor := range c {
			level[s] *= math.Pow(factor, strength)
		}
	}
	switch {
	case n.spare || f.tick < n.restartEnds:
		apply(idle, 1)
	case f.tick%60 < 3: // nodes differ in how much they write, and the first writes for longer
		apply(checkpoint, f.between(0.7, 1.2))
	case f.tick%60 < 5 && n == f.nodes[0]:
		apply(checkpoint, 1)
	}
	if f.daily(2) {
		n.spell, n.spellEnds = harmless[f.IntN(len(harmless))], f.tick+1+f.IntN(12)
	}
	if f.tick < n.spellEnds {
		apply(n.spell, 1)
	}
	if f.daily(0.02) {
		n.reading[m.CorrectedRows].Value++
	}
	if broken := f.fault; broken != nil && broken.node == n {
		apply(broken.change, 1)
		if broken.shape == 2 && (f.tick-broken.start)%((broken.end-broken.start)/5) == 0 {
			n.reading[m.CorrectedRows].Value++
		}
	}
	for s := range level {
		if noise[s] > 0 {
			jitter := f.NormFloat64()
			if f.IntN(100) == 0 { // heavy tails
				jitter *= 3
			}
			n.drift[s] = 0.98*n.drift[s] + 0.1*noise[s]*f.NormFloat64()
			level[s] *= math.Exp(n.own[s] + n.drift[s] + noise[s]*jitter)
		}
	}
	level[m.GetattrSeconds] *= level[m.Getattrs]
	now, lost := f.now(), f.IntN(500) == 0
	for s := range level {
		slot := &n.reading[s]
		if source := m.Source(s); source == m.Runnable || source >= m.GPUUtilisation && source <= m.MemoryTemperature {
			slot.Value = math.Round(level[s])
		} else {
			slot.Value += level[s] * interval.Seconds()
		}
		slot.Time = now
		if lost {
			slot.Time = time.Time{}
		}
	}
}
