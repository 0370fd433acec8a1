// Package doctor looks at a cluster's nodes through Slurm, and says what would spoil a job.
package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/slurm"
	"nuruk/schemas/run"
)

//go:embed probe.sh
var probe string

// Needs is what a job will want of each node. The zero value asks for nothing.
type Needs struct {
	run.Slurm
	Nodes, GPUs        int
	Workdir, LocalData string
	Paths              []string
}

// Facts is what the probe printed.
type Facts map[string]string

// Cluster probes each node of the partition in a job of its own, or only those named.
func Cluster(ctx context.Context, needs Needs, only []string) ([]Finding, error) {
	nodes, err := slurm.Nodes(ctx, needs.Partition)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	if len(nodes) < max(needs.Nodes, 1) {
		findings = append(findings, Finding{
			Problem,
			"slurm",
			fmt.Sprintf("the partition has %d nodes", len(nodes)),
			"mend train.slurm.partition or train.nodes",
		})
	}
	for _, name := range only {
		if !slices.ContainsFunc(nodes, func(n slurm.Node) bool { return n.Name == name }) {
			return nil, fmt.Errorf("the partition has no node %s", name)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n slurm.Node) bool { return len(only) > 0 && !slices.Contains(only, n.Name) })
	var marker string
	if needs.Workdir != "" {
		if marker, err = mark(needs.Workdir); err != nil {
			return nil, err
		}
		defer os.Remove(marker)
	}

	outputs, errs := make([]string, len(nodes)), make([]error, len(nodes))
	var probes errgroup.Group
	probes.SetLimit(32)
	for i, node := range nodes {
		probes.Go(func() error {
			outputs[i], errs[i] = needs.probe(ctx, node, marker)
			return nil
		})
	}
	_ = probes.Wait()
	facts := map[string]Facts{}
	for i, node := range nodes {
		if errs[i] != nil {
			findings = append(findings,
				Finding{Warning, node.Name, fmt.Sprintf("not checked: %v", errs[i]), "run doctor again when it is idle"})
		} else {
			facts[node.Name] = parse(outputs[i])
		}
	}
	return append(findings, Judge(facts, needs)...), ctx.Err()
}

func mark(workdir string) (string, error) {
	if err := os.MkdirAll(workdir, 0o755); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(workdir, ".doctor-")
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

// probe asks for all the node's GPUs, since a job may see only those that it was given.
func (n Needs) probe(ctx context.Context, node slurm.Node, marker string) (string, error) {
	if !node.Usable() {
		return "", fmt.Errorf("it is %s (%s)", node.State, node.Reason)
	}
	args := []string{
		"--job-name=nuruk-doctor",
		"--nodes=1",
		"--ntasks=1",
		"--nodelist=" + node.Name,
		"--immediate=20",
		"--time=2",
		"--chdir=/",
	}
	args = append(args, slurm.Queue(n.Slurm)...)
	if node.GPUs > 0 {
		args = append(args, fmt.Sprint("--gpus-per-node=", node.GPUs))
	}
	return slurm.Feed(ctx, probe, "srun", slices.Concat(args, []string{"bash", "-s", "--", marker, n.LocalData}, n.Paths)...)
}

func parse(output string) Facts {
	facts := Facts{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		facts[name] = strings.TrimPrefix(facts[name]+", "+value, ", ")
	}
	return facts
}
