package jobs

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"nuruk/infra/slurm"
	"nuruk/schemas/run"
)

// sizesNodes matches the flags with which a training asks for whole nodes, or for a shape of them.
var sizesNodes = regexp.MustCompile(
	`^--(exclusive|mem=0[KMGT]?$|gres=gpu|gpus=|segment|switches|contiguous|nodelist|time-min)`)

// ForOneGPU returns a request for a job with one GPU. Where the given one asks for whole nodes, the new one asks for
// one GPU's share of a node, so that it can start beside other jobs.
func ForOneGPU(ctx context.Context, s run.Slurm) run.Slurm {
	if !slices.ContainsFunc(s.Flags, sizesNodes.MatchString) {
		return s
	}
	s.Flags = slices.DeleteFunc(slices.Clone(s.Flags), sizesNodes.MatchString)
	nodes, _ := slurm.Nodes(ctx, s.Partition) // without them, the cluster's defaults apply
	nodes = slices.DeleteFunc(nodes, func(n slurm.Node) bool { return n.GPUs == 0 })
	if len(nodes) == 0 {
		return s
	}
	n := slices.MinFunc(nodes, func(a, b slurm.Node) int { return a.Megabytes/a.GPUs - b.Megabytes/b.GPUs })
	for _, share := range []struct {
		flag   string
		amount int
		given  *regexp.Regexp
	}{{"--cpus-per-task", n.CPUs / n.GPUs, asksForCPUs}, {"--mem", n.Megabytes / n.GPUs, asksForMemory}} {
		if share.amount > 0 && !slices.ContainsFunc(s.Flags, share.given.MatchString) {
			s.Flags = append(s.Flags, fmt.Sprint(share.flag, "=", share.amount))
		}
	}
	return s
}

var asksForCPUs, asksForMemory = regexp.MustCompile(`^--cpus-per-`), regexp.MustCompile(`^--mem(=|-per-)`)
