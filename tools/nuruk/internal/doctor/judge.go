package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"nuruk/pipeline/rehearsal"
)

// A Level says how much a finding matters.
type Level string

// Only a problem makes doctor fail.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// A Finding is one thing that was checked.
type Finding struct {
	Level  Level  `json:"level"`
	Place  string `json:"place"` // a server, an endpoint or a node
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitzero"`
	// A rehearsal gives the end of a failed job's log, and its speed.
	Log   []string         `json:"log,omitzero"`
	Speed *rehearsal.Speed `json:"speed,omitzero"`
}

func found(level Level, place, detail, remedy string) Finding {
	return Finding{Level: level, Place: place, Detail: detail, Remedy: remedy}
}

const (
	deploy     = "run the deploy in deploy/nodes"
	leastDisk  = 20   // GB
	leastShm   = 1024 // MB; NCCL and the data loaders pass buffers through it
	memlockFix = "give slurmd LimitMEMLOCK=infinity, and set PropagateResourceLimitsExcept=MEMLOCK in slurm.conf"
)

// Judge holds each node against the needs, and against most of the others.
func Judge(nodes map[string]Facts, needs Needs) (findings []Finding) {
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		n := node{name: name, facts: nodes[name], faulted: map[string]bool{}}
		n.against(needs)
		n.beside(nodes)
		if len(n.findings) == 0 {
			f := n.facts
			detail := fmt.Sprintf("%s GPUs, driver %s, %s InfiniBand ports, enroot %s", f["gpus"], f["driver"], f["infiniband"], f["enroot"])
			n.findings = []Finding{found(OK, name, detail, "")}
		}
		findings = append(findings, n.findings...)
	}
	return findings
}

type node struct {
	name     string
	facts    Facts
	faulted  map[string]bool
	findings []Finding
}

// number returns a fact's whole number, or the first of a version. It is 0 for a word.
func (n *node) number(fact string) int {
	first, _, _ := strings.Cut(n.facts[fact], ".")
	number, _ := strconv.Atoi(first)
	return number
}

// fault puts the fact's value in place of {} in the detail.
func (n *node) fault(is bool, level Level, fact, detail, remedy string) {
	if is && !n.faulted[fact] {
		n.faulted[fact] = true
		n.findings = append(n.findings, found(level, n.name, strings.ReplaceAll(detail, "{}", n.facts[fact]), remedy))
	}
}

func (n *node) against(needs Needs) {
	f, contained := n.facts, needs.Container != ""
	n.fault(needs.GPUs > 0 && f["driver"] == "none", Problem, "driver", "nvidia-smi does not answer",
		"install or reload the NVIDIA driver")
	n.faulted["gpus"] = n.faulted["driver"]
	n.fault(n.number("driver") > 0 && n.number("driver") < needs.Driver, Problem, "driver",
		fmt.Sprintf("its driver is {}, and nuruk's PyTorch needs %d or later", needs.Driver),
		"upgrade it, or name another PyTorch with slurm.python")
	n.fault(n.number("open_files") > 0 && n.number("open_files") < needs.OpenFiles, Problem, "open_files",
		fmt.Sprintf("a job may open only {} files, and a large dataset needs %d", needs.OpenFiles), "give slurmd a higher LimitNOFILE")
	n.fault(n.number("gpus") < needs.GPUs, Problem, "gpus",
		fmt.Sprintf("{} GPUs answer, and the job needs %d", needs.GPUs), "look for an Xid in dmesg, and reboot or drain it")
	n.fault(contained && f["enroot"] == "none", Problem, "enroot", "enroot is missing", deploy)
	n.fault(contained && f["pyxis"] == "none", Problem, "pyxis",
		"srun has no --container-image, so pyxis is missing or built for another Slurm", deploy)
	n.fault(contained && f["userns"] == "restricted", Problem, "userns",
		"AppArmor restricts user namespaces, and no profile covers enroot-nsenter", deploy)
	n.fault(contained && f["userns"] == "disabled", Problem, "userns",
		"user namespaces are off, and enroot needs them", "raise the sysctl user.max_user_namespaces")
	n.fault(f["shared"] == "no", Problem, "shared", "it cannot see, or cannot write to, the workdir "+needs.Workdir,
		"mount it at the same path, or choose a shared train.workdir")
	n.fault(f["local_data"] == "no", Problem, "local_data", "it cannot write to "+needs.LocalData, "make that folder for this user")
	n.fault(f["missing"] != "", Problem, "missing", "it cannot see {}", "mount it at the same path")
	n.fault(n.number("infiniband") > 0 && f["memlock"] != "unlimited", Problem, "memlock",
		"locked memory is limited to {} kB, which breaks RDMA", memlockFix)
	n.fault(n.number("infiniband") == 0 && f["infiniband_down"] != "", Problem, "infiniband",
		"no InfiniBand port is active: "+f["infiniband_down"], "see ibstat, the cables and the subnet manager")
	n.fault(n.number("shm") < leastShm, Problem, "shm", "/dev/shm holds only {} MB", "remount it with a larger size")
	for _, place := range []string{"workdir", "local_data", "/tmp"} {
		fact := "free:" + place
		n.fault(f[fact] != "" && n.number(fact) < leastDisk, Warning, fact, place+" has {} GB free", "make room")
	}
}

// beside calls a value usual if more than half of the nodes have it.
func (n *node) beside(all map[string]Facts) {
	for _, c := range []struct{ fact, detail, remedy string }{
		{"driver", "its driver is {}", "install the same driver"},
		{"gpus", "it has {} GPUs", "look for an Xid in dmesg, and reboot or drain it"},
		{"infiniband", "it has {} active InfiniBand ports", strings.TrimSpace("see ibstat " + n.facts["infiniband_down"])},
		{"enroot", "its enroot is {}", deploy},
		{"pyxis", "its pyxis is {}", deploy},
		{"userns", "user namespaces are {}", deploy},
		{"memlock", "its locked-memory limit is {}", memlockFix},
	} {
		counts := map[string]int{}
		for _, facts := range all {
			counts[facts[c.fact]]++
		}
		for usual, count := range counts {
			differs := usual != n.facts[c.fact]
			detail := fmt.Sprintf("%s, against %s on %d of the %d nodes", c.detail, usual, count, len(all))
			n.fault(differs && 2*count > len(all), Problem, c.fact, detail, c.remedy)
			n.fault(differs && 2*count == len(all), Warning, c.fact, detail, c.remedy)
		}
	}
}
