// Recovery is a simulation. It replays a real trace of node faults through
// nuruk's policy, and through two simpler ones, for a 60-node job with 3 spares.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

func main() {
	path := flag.String("trace", "../shared/data/faults/infinitehbd/fault_trace.json", "InfiniteHBD's trace")
	draws := flag.Int("draws", 50, "how many clusters to draw from its 400 nodes")
	tune := flag.Bool("tune", false, "try the policy's settings on the first half, in place of reporting the second")
	flag.Parse()
	trace, err := readTrace(*path)
	if err != nil {
		log.Fatal(err)
	}
	over := func(from time.Duration, named float64, s func() strategy) (total tally) {
		for seed := range *draws {
			world{
				faults: draw(trace, rand.New(rand.NewPCG(uint64(seed), 0)), named),
				tally:  &total,
			}.replay(s(), from, from+traceLength/2)
		}
		return total
	}
	policy := run.PolicyOf(recipe.DefaultRecovery())
	nuruks := func() strategy { return newNuruk(policy) }
	if *tune {
		fmt.Print("| exclude_for | probation | Chains | Recovered | Attempts per chain | Effective time |\n")
		for _, policy.ExcludeFor = range []run.Seconds{900, 3600, 4 * 3600, 12 * 3600, 48 * 3600} {
			for _, policy.Probation = range []run.Seconds{3600, 24 * 3600, 168 * 3600} {
				fmt.Printf("| %s | %s | %s |\n", policy.ExcludeFor.Duration(), policy.Probation.Duration(), over(0, 0.5, nuruks))
			}
		}
		return
	}
	fmt.Print(
		"| Policy | Chains | Recovered with no person | Attempts per chain | Effective training time |\n| --- | --- | --- | --- | --- |\n")
	for _, named := range []float64{1, 0.5, 0} {
		fmt.Printf("| nuruk, if %.0f%% of silent faults show their node on a restart | %s |\n", 100*named,
			over(traceLength/2, named, nuruks))
	}
	fmt.Printf("| A retry every 11 minutes | %s |\n", over(traceLength/2, 0, func() strategy { return fixed{} }))
	fmt.Printf("| Slurm's requeue | %s |\n", over(traceLength/2, 0, func() strategy { return requeue{} }))
}
