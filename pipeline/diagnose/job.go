package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"nuruk/schemas/failure"
	"nuruk/schemas/run"
)

// File reads a log. One named kernel-NODE.txt, as a job leaves them, is that node's.
func (r *Reader) File(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	node, isKernel := strings.CutPrefix(strings.TrimSuffix(filepath.Base(path), ".txt"), "kernel-")
	if !isKernel || filepath.Ext(path) != ".txt" {
		node = ""
	}
	return r.Read(file, path, node)
}

// KernelLogs returns those in a job's folder.
func KernelLogs(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "kernel-") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Job diagnoses a failed job from its end state, its log, and the kernel logs beside that.
func Job(log string, end run.JobEnd, stepped bool) failure.Diagnosis {
	r := NewReader()
	unread := r.File(log)
	for _, path := range KernelLogs(filepath.Dir(log)) {
		_ = r.File(path)
	}
	d, told := r.Diagnosis(), strings.TrimSpace("the job "+end.Job)+" ended as "+end.State
	if end.Exit >= 0 {
		told += fmt.Sprintf(" (exit status %d)", end.Exit)
	}
	byState := func(class failure.Class, action failure.Action, advice string) failure.Diagnosis {
		if d.Class == class {
			return d
		}
		return failure.Diagnosis{Class: class, Action: action, Evidence: told, Advice: advice}
	}
	switch weight := r.best.weight; {
	case weight == hardware:
		return d
	case end.State == "NODE_FAIL" || end.State == "BOOT_FAIL":
		return byState(failure.NodeFail, failure.ExcludeNode, "")
	case end.State == "OUT_OF_MEMORY":
		return byState(failure.OOMHost, failure.Retry, "ask Slurm for more memory")
	case end.State == "PREEMPTED":
		return byState(failure.Preempted, failure.Continue, "")
	case end.State == "TIMEOUT" && weight < stall:
		return byState(failure.TimeLimit, failure.Continue, "raise slurm.time or slurm.signal_before")
	case unread != nil && end.State != "LOST":
		return byState(failure.Unknown, failure.Retry, "it left no log; every node must see the workdir at the same path")
	case d.Class == failure.None:
		return byState(failure.Unknown, failure.Retry, "")
	case weight == symptom && d.Class == failure.UserError && (stepped || r.stepped):
		d.Class, d.Action = failure.Unknown, failure.Retry // the same code and settings have been training
	}
	return d
}
