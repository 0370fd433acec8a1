package jobs

import (
	"context"
	"slices"
	"strings"

	"nuruk/infra/slurm"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/hostlist"
	"nuruk/schemas/run"
)

// Cluster returns what a job could be placed on. For a running job, own is its
// nodes, and of the others only the idle count, since it gains nothing by queueing.
func Cluster(ctx context.Context, r *runstore.Run, s *run.Slurm, own []string) (c run.Cluster, err error) {
	if s == nil {
		return c, nil
	}
	nodes, err := slurm.Nodes(ctx, s.Partition)
	if err != nil || len(nodes) == 0 { // the partition is hidden, or named by a flag
		return c, err
	}
	c.Usable = map[string]bool{}
	unwanted := excludedByFlag(s)
	for _, node := range nodes {
		if !slices.Contains(unwanted, node.Name) {
			c.Usable[node.Name] = slices.Contains(own, node.Name) || node.Usable() && (own == nil || strings.HasPrefix(node.State, "idle"))
		}
	}
	c.Standings, err = r.Standings(ctx)
	return c, err
}

func excludedByFlag(s *run.Slurm) (nodes []string) {
	for _, flag := range s.Flags {
		if list, ok := strings.CutPrefix(flag, "--exclude="); ok {
			nodes = hostlist.Nodes(list)
		}
	}
	return nodes
}
