package python

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"nuruk/infra/tail"
)

//go:embed tether.py
var tether string

// A Command is a Python program to run.
type Command struct {
	Module string // a module's name, or the path of a .py file
	Args   []string
	Dir    string
	Env    []string  // added to this process's environment
	Output io.Writer // receives standard output and error; may be nil
	// Grace is how long the program has between SIGTERM and SIGKILL when the
	// context ends. Zero means two seconds.
	Grace time.Duration
}

// ErrKill makes a program be killed at once, without SIGTERM, if it is the cause with which the context is cancelled.
var ErrKill = errors.New("killed")

// Run runs a program to its end. An error has the last line that it printed. Neither it nor its children outlive the call
// or this process. Ctrl-C does not reach it: the caller decides how it stops.
func (py Interpreter) Run(ctx context.Context, c Command) error {
	// -P keeps the working directory, which may be the user's, off the import path.
	cmd := exec.CommandContext(ctx, string(py), append([]string{"-P", "-u", "-c", tether, c.Module}, c.Args...)...)
	cmd.Dir = c.Dir
	// Packages are installed uncompiled, and PyTorch takes four times as long to import from source.
	cmd.Env = append(append(os.Environ(), "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE="), c.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		if errors.Is(context.Cause(ctx), ErrKill) {
			return cmd.Process.Kill()
		}
		return cmd.Process.Signal(syscall.SIGTERM)
	}
	cmd.WaitDelay = max(c.Grace, 2*time.Second)

	var last tail.Buffer
	cmd.Stdout = &last
	if c.Output != nil {
		cmd.Stdout = io.MultiWriter(&last, c.Output)
	}
	cmd.Stderr = cmd.Stdout
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // children that it left
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		said := last.String()
		return fmt.Errorf("%w: %s", err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return nil
}

// RunSource is [Interpreter.Run] for a script that is in memory, which takes the place of the command's module.
func (py Interpreter) RunSource(ctx context.Context, script []byte, c Command) error {
	dir, err := os.MkdirTemp("", "nuruk-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c.Module = filepath.Join(dir, "main.py")
	if err := os.WriteFile(c.Module, script, 0o600); err != nil {
		return err
	}
	return py.Run(ctx, c)
}
