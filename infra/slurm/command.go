// Package slurm submits, watches and cancels jobs through Slurm's own commands,
// with or without accounting.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nuruk/schemas/run"
)

// withheld is what a job does not inherit: the servers' addresses and keys, and
// variables that would override its script or change a command's output.
var withheld = regexp.MustCompile(
	`^(NURUK_|AWS_|OTEL_|SBATCH_|SRUN_|SQUEUE_|SINFO_|SACCT_|SCANCEL_|SLURM_|(RANK|LOCAL_RANK|WORLD_SIZE)=)`)

func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return withheld.MatchString(variable) && !strings.HasPrefix(variable, "SLURM_CONF") &&
			!strings.HasPrefix(variable, "SLURM_JWT=")
	})
}

// Do runs one of Slurm's commands, and returns its output.
func Do(ctx context.Context, name string, args ...string) (string, error) {
	return do(ctx, func(*exec.Cmd) {}, name, args...)
}

// Feed is [Do] with standard input.
func Feed(ctx context.Context, input, name string, args ...string) (string, error) {
	return do(ctx, func(cmd *exec.Cmd) { cmd.Stdin = strings.NewReader(input) }, name, args...)
}

func do(ctx context.Context, adjust func(*exec.Cmd), name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = environment(), &stderr, time.Second
	adjust(cmd)
	out, err := cmd.Output()
	if err != nil {
		said := strings.TrimPrefix(strings.Join(strings.Fields(stderr.String()), " "), name+": ")
		return "", fmt.Errorf("%s: %s", name, cmp.Or(said, err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// rows splits output that was asked for as n fields with | between them.
func rows(output string, n int) (all [][]string) {
	for line := range strings.Lines(output) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", n); len(fields) == n {
			all = append(all, fields)
		}
	}
	return all
}

// refusal matches sbatch's messages for errors that a retry cannot fix.
var refusal = regexp.MustCompile(
	`(?i)invalid|unrecognized|ambiguous|can ?not be satisfied|more processors|permission denied|not permitted`)

// Refused reports whether an error of sbatch is the script's own fault.
func Refused(err error) bool { return err != nil && refusal.MatchString(err.Error()) }

// Try asks whether a script would be accepted, and submits nothing.
func Try(ctx context.Context, script string) error {
	_, err := Feed(ctx, script, "sbatch", "--test-only")
	return err
}

// Queue returns the flags that say where a job waits, and who pays for it.
func Queue(s run.Slurm) (flags []string) {
	for _, pair := range [][2]string{{"partition", s.Partition}, {"account", s.Account}, {"qos", s.QOS}} {
		if pair[1] != "" {
			flags = append(flags, "--"+pair[0]+"="+pair[1])
		}
	}
	return flags
}

// A Node is one machine of the cluster.
type Node struct {
	Name, State, Reason string
	GPUs, CPUs          int
	Megabytes           int // of memory
}

// Usable reports whether jobs may start on the node, now or once it is free.
func (n Node) Usable() bool { return !unusable.MatchString(n.State) }

var (
	unusable = regexp.MustCompile(`down|drain|fail|maint|inval|unknown|\*`)
	gpuCount = regexp.MustCompile(`(?:^|,)gpu:(?:[^:,(]+:)?(\d+)`) // as in gpu:b200:8(S:0-1)
)

func countGPUs(gres string) (gpus int) {
	for _, match := range gpuCount.FindAllStringSubmatch(gres, -1) {
		n, _ := strconv.Atoi(match[1])
		gpus += n
	}
	return gpus
}

// Nodes lists a partition's, or those of the default one.
func Nodes(ctx context.Context, partition string) (nodes []Node, err error) {
	out, err := Do(ctx, "sinfo", "--noheader", "--Node", "--format=%P|%N|%T|%G|%c|%m|%E")
	for _, row := range rows(out, 7) {
		name, isDefault := strings.CutSuffix(row[0], "*")
		listed := slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == row[1] })
		if !listed && (slices.Contains(strings.Split(partition, ","), name) || partition == "" && isDefault) {
			node := Node{Name: row[1], State: row[2], GPUs: countGPUs(row[3]), Reason: row[6]}
			node.CPUs, _ = strconv.Atoi(row[4])
			node.Megabytes, _ = strconv.Atoi(row[5])
			nodes = append(nodes, node)
		}
	}
	return nodes, err
}
