// Detector is a simulation. It runs the monitor's detector on made-up fleets with
// noise, checkpoints, restarts and faults, beside an alarm on each single metric.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"slices"

	"nuruk/services/monitor"
)

func main() {
	first := flag.Uint64("seed", 3000, "the first fleet's seed; lower ones have been used for tuning")
	fleets := flag.Uint64("fleets", 10, "how many fleets")
	days := flag.Int("days", 20, "how long each runs")
	flag.Parse()
	combined, singles, faults := simulate(*first, *fleets, *days)
	total := float64(*fleets) * float64(*days)
	row := func(a *alarm) {
		fmt.Printf("| %s | %d of %d %v | %.3f |\n", a.name, a.found(), faults, a.byShape, float64(a.wrong)/total)
	}
	fmt.Printf("%.0f days of %d nodes. In brackets: %q\n\n| Alarm | Faults found | False alarms a day |\n| --- | --- | --- |\n",
		total, nodes, shapes)
	row(combined)
	best := func(a, b *alarm) int { return cmp.Or(a.found()-b.found(), b.wrong-a.wrong) }
	row(slices.MaxFunc(singles, best))
	row(slices.MaxFunc(slices.DeleteFunc(singles, func(a *alarm) bool { return float64(a.wrong) >= 0.2*total }), best))
}

type alarm struct {
	name    string
	byShape [4]int
	wrong   int
	last    *fault

	// For a single metric: the threshold, and how many scrapes in a row must pass it.
	signal, lasting int
	threshold       float64
	streaks, quiet  [nodes]int
}

func (a *alarm) found() (n int) {
	for _, count := range a.byShape {
		n += count
	}
	return n
}

// raise counts an alarm as right only if it names the broken node before the job dies.
func (a *alarm) raise(f *fleet, node string) {
	if f.fault == nil || f.fault.node.name != node {
		a.wrong++
	} else if a.last != f.fault {
		a.last = f.fault
		a.byShape[f.fault.shape]++
	}
}

// simulate gives the single metrics the detector's own comparison with peers and past, and every threshold.
func simulate(first, fleets uint64, days int) (combined *alarm, singles []*alarm, faults int) {
	combined = &alarm{name: "nuruk"}
	for s, signal := range monitor.Signals() {
		for _, threshold := range []float64{1, 3, 5, 8, 12, 18} {
			for _, lasting := range []int{1, 3} {
				name := fmt.Sprintf("Only %q, at %g for %d scrapes", signal.Name, threshold, lasting)
				singles = append(singles, &alarm{name: name, signal: s, threshold: threshold, lasting: lasting})
			}
		}
	}
	for seed := first; seed < first+fleets; seed++ {
		f, detector := newFleet(seed), monitor.NewDetector()
		for _, a := range singles {
			a.quiet = [nodes]int{}
		}
		for f.tick < days*perDay || f.fault != nil {
			f.step()
			for _, warning := range detector.Observe(f.now(), f.readings) {
				combined.raise(f, warning.Node)
			}
			for i, n := range f.nodes {
				deviations := detector.Deviations(n.name)
				for _, a := range singles {
					a.streaks[i]++
					if deviations[a.signal] < a.threshold {
						a.streaks[i] = 0
					} else if a.streaks[i] >= a.lasting && f.tick > a.quiet[i] {
						a.quiet[i] = f.tick + perDay/24
						a.raise(f, n.name)
					}
				}
			}
		}
		faults += len(f.faults)
	}
	return combined, singles, faults
}
