package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"nuruk/infra/slurm"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// SlurmOf returns nil unless the executor is slurm.
func SlurmOf(r *recipe.Recipe, executor string, given *recipe.Slurm) *run.Slurm {
	if executor != "slurm" {
		return nil
	}
	s := &run.Slurm{
		Partition:     given.Partition,
		Account:       given.Account,
		QOS:           given.QOS,
		Time:          given.Time,
		Flags:         given.Flags,
		SignalSeconds: int(time.Duration(given.SignalBefore).Seconds()),
		Container:     given.Container,
		Mounts:        given.Mounts,
		Python:        given.Python,
	}
	if strings.HasSuffix(s.Container, ".sqsh") {
		s.Container = r.Path(s.Container)
	}
	if s.Container != "" && s.Python == "" {
		s.Python = "python"
	} else if strings.Contains(s.Python, "/") {
		s.Python = r.Path(s.Python)
	}
	return s
}

// DefaultGPUs returns 1, or 0 for a partition that is known to have none.
func (s slurmExecutor) DefaultGPUs(ctx context.Context) int {
	if nodes, _ := slurm.Nodes(ctx, s.settings.Partition); len(nodes) > 0 &&
		!slices.ContainsFunc(nodes, func(n slurm.Node) bool { return n.GPUs > 0 }) {
		return 0
	}
	return 1
}

// CheckFolder refuses a path that Slurm would take for a pattern, or pyxis for a list of mounts.
func (s slurmExecutor) CheckFolder(path string) error {
	switch {
	case strings.ContainsAny(path, `%\`) || strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf(`%q has %%, \ or a control character, which Slurm misreads`, path)
	case s.settings.Container != "" && (strings.ContainsAny(path, `,:"'#`) || strings.ContainsFunc(path, unicode.IsSpace)):
		return fmt.Errorf("%q has a space, quote, comma, colon or #, so it cannot be mounted in a container", path)
	}
	return nil
}

func (slurmExecutor) Check(ctx context.Context, p Program, r *recipe.Recipe, place string, log *slog.Logger) error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return r.Problemf(place+".executor", "slurm needs sbatch, which is not on PATH; nuruk check --show-job works without it")
	}
	if err := slurm.Try(ctx, p.Script()); slurm.Refused(err) {
		return r.Problemf(place+".slurm", "%w", err)
	} else if err != nil {
		log.Warn(r.Problemf(place+".slurm", "Slurm would not take the job now: %w", err).Error())
	}
	return nil
}
