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

func (s slurmExecutor) Cluster(ctx context.Context, r *runstore.Run, own []string) (c run.Cluster, err error) {
	nodes, err := slurm.Nodes(ctx, s.settings.Partition)
	if err != nil || len(nodes) == 0 { // the partition is hidden, or named by a flag
		return c, err
	}
	c.Usable = map[string]bool{}
	unwanted := excludedByFlag(s.settings)
	for _, node := range nodes {
		if !slices.Contains(unwanted, node.Name) {
			c.Usable[node.Name] = slices.Contains(own, node.Name) ||
				node.Usable() && (own == nil || strings.HasPrefix(node.State, "idle"))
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
