package program

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"nuruk/infra/tail"
)

// This file starts a program, and sees to it that neither the program nor its children outlive the shard.

// inherited matches the variables that a program gets. No other is passed on, since any might hold a secret.
var inherited = regexp.MustCompile(`^(` + strings.Join([]string{
	`PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR`,
	`LD_LIBRARY_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYENV_ROOT|PYENV_VERSION|JAVA_HOME`,
	`CUDA_HOME|CUDA_VISIBLE_DEVICES|OMP_NUM_THREADS|HF_HOME|XDG_CACHE_HOME`,
}, "|") + `)=`)

func environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !inherited.MatchString(variable) })
	return append(env, "PYTHONUTF8=1", "PYTHONHASHSEED=0")
}

// watch is a script that waits for the end of its input, which comes however this process ends, kill -9 included.
// It then removes the program's folder, and kills its own process group.
const watch = `read -r _; rm -rf -- "$0"; kill -KILL 0`

// A process is a running program. It is in the process group of a watcher.
type process struct {
	stdin  io.WriteCloser
	stdout *os.File
	// exited is closed when the program has ended, and status is then set.
	exited chan struct{}
	status error

	stderr  tail.Buffer
	watcher *exec.Cmd
}

func start(args []string, dir, root string) (*process, error) {
	p := &process{exited: make(chan struct{}), watcher: exec.CommandContext(context.Background(), "/bin/sh", "-c", watch, root)}
	p.watcher.Env, p.watcher.SysProcAttr = environment(), &syscall.SysProcAttr{Setpgid: true}
	if _, err := p.watcher.StdinPipe(); err != nil {
		return nil, err
	} else if err := p.watcher.Start(); err != nil {
		return nil, err
	}
	if err := p.start(args, dir); err != nil {
		p.kill()
		_ = p.watcher.Wait() // it was killed
		return nil, err
	}
	return p, nil
}

func (p *process) start(args []string, dir string) error {
	// The shell looks the command up, and says on standard error why it cannot be run.
	cmd := exec.CommandContext(context.Background(), "/bin/sh", append([]string{"-c", `exec "$0" "$@"`}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environment(), &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.watcher.Process.Pid}
	cmd.WaitDelay = time.Second // for a child that is left holding standard error

	// A pipe of the command's own would be closed at its exit, before all of it was read.
	stdout, written, err := os.Pipe()
	if err != nil {
		return err
	}
	defer written.Close()
	p.stdout, cmd.Stdout = stdout, written
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, stdout.Close())
	}
	go func() {
		defer close(p.exited)
		if p.status = cmd.Wait(); errors.Is(p.status, exec.ErrWaitDelay) {
			p.status = nil
		}
		p.kill()
	}()
	return nil
}

func (p *process) kill() { _ = syscall.Kill(-p.watcher.Process.Pid, syscall.SIGKILL) }

// stop ends the process group, and returns the end of the program's standard error.
func (p *process) stop() string {
	p.kill()
	<-p.exited
	_, _ = p.stdout.Close(), p.watcher.Wait() // it was killed
	return p.stderr.String()
}
