package recipe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Slurm says how to submit a job. What is left out is the cluster's default.
type Slurm struct {
	Partition string `json:"partition,omitzero"`
	Account   string `json:"account,omitzero"`
	QOS       string `json:"qos,omitzero"`
	// The time limit of one job, such as 24:00:00 or 3-0. A training goes on in further jobs.
	Time string `json:"time,omitzero"`
	// How long before the limit a training is told to save and stop. Default: 5m, or a quarter of time if that is less.
	SignalBefore Duration `json:"signal_before,omitzero"`
	// An image for pyxis: the path of a .sqsh file, or a name such as nvcr.io#nvidia/nemo:26.08.
	Container string `json:"container,omitzero"`
	// Further folders for the container, as SOURCE:TARGET[:FLAGS]. The workdir is always mounted.
	Mounts []string `json:"mounts,omitzero"`
	// The interpreter on the nodes. Default: python in a container, and otherwise nuruk's own, which they must see at the same path.
	Python string `json:"python,omitzero"`
	// Further flags for sbatch, such as --exclusive or --constraint=b200.
	Flags []string `json:"flags,omitzero"`
}

// slurmTime is M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
var slurmTime = regexp.MustCompile(`^(?:(\d{1,4})-(\d{1,4})(?::(\d\d?))?|(?:(\d{1,4}):)??(\d{1,6}))(?::(\d\d?))?$`)

// TimeLimit reads a time in Slurm's notation. It returns 0 for any other text.
func TimeLimit(text string) (limit time.Duration) {
	if parts := slurmTime.FindStringSubmatch(text); parts != nil {
		for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Hour, time.Minute, time.Second} {
			n, _ := strconv.Atoi(parts[i+1])
			limit += time.Duration(n) * unit
		}
	}
	return limit
}

// slurmFor gives the slurm executor settings, even if the recipe has none.
func slurmFor(executor string, given *Slurm) *Slurm {
	if given == nil && executor != "slurm" {
		return nil
	}
	s := cmp.Or(given, new(Slurm))
	s.SignalBefore = cmp.Or(s.SignalBefore, Duration(min(5*time.Minute, cmp.Or(TimeLimit(s.Time), time.Hour)/4)))
	return s
}

var sbatchFlag = regexp.MustCompile(`^--([a-z][a-z0-9-]*)(=.*)?$`)

func (v *validator) slurm(place string, s *Slurm) {
	if s == nil {
		return
	}
	values := map[string]string{
		"partition": s.Partition,
		"account":   s.Account,
		"qos":       s.QOS,
		"container": s.Container,
		"python":    s.Python,
	}
	if s.Time != "" && v.require(TimeLimit(s.Time) > 0, place+".time", "%q is not a time such as 24:00:00 or 3-0", s.Time) {
		v.require(time.Duration(s.SignalBefore) < TimeLimit(s.Time), place+".signal_before", "must be less than time")
	}
	v.require(time.Duration(s.SignalBefore) <= 18*time.Hour, place+".signal_before",
		"must be at most 18h, which is all that Slurm takes")
	v.require(len(s.Mounts) == 0 || s.Container != "", place+".mounts", "needs a container")
	for i, mount := range s.Mounts {
		v.require(strings.HasPrefix(mount, "/") && !strings.ContainsFunc(mount, func(r rune) bool { return r == ',' || r <= ' ' }),
			fmt.Sprintf("%s.mounts[%d]", place, i), "must be an absolute SOURCE[:TARGET[:FLAGS]] with no comma or space")
	}
	own := []string{
		"job-name", "output", "error", "open-mode", "chdir", "nodes", "ntasks", "ntasks-per-node", "gpus-per-node",
		"signal", "requeue", "array", "wrap", "wait", "test-only", "export", "clusters",
	}
	for i, flag := range s.Flags {
		key := fmt.Sprintf("flags[%d]", i)
		parts := sbatchFlag.FindStringSubmatch(flag)
		if v.require(parts != nil, place+"."+key, "must be one --name or --name=value") {
			v.require(!slices.Contains(own, parts[1]), place+"."+key, "nuruk decides --%s itself", parts[1])
		}
		values[key] = flag
	}
	for key, value := range values {
		v.require(!strings.ContainsFunc(value, unicode.IsControl), place+"."+key, "must be one line of text")
	}
}
