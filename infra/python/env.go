// Package python installs pinned Python environments in the user's cache
// folder on first need, and runs programs in them.
package python

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"nuruk/infra/disk"
)

var (
	//go:embed history.txt
	historyPins string
	//go:embed torch.txt
	torchPins string
)

// An Env is a set of packages. Pins is a requirements file that names every
// one, since dependencies are not followed.
type Env struct {
	Name string
	Pins string
	// Override names a variable that can give an interpreter to use as it is.
	Override string
}

// History has chDB, the embedded ClickHouse.
func History() Env { return Env{Name: "history", Pins: historyPins} }

// Torch has PyTorch, transformers and lm-evaluation-harness.
func Torch() Env { return Env{Name: "torch", Pins: torchPins, Override: "NURUK_PYTHON"} }

// LeastDriver is the oldest NVIDIA driver that runs the PyTorch of [Torch], which is built for CUDA 13.
const LeastDriver = 580

// An Interpreter is the path of a Python that has an Env's packages.
type Interpreter string

// Find returns the environment's interpreter, and whether it is installed.
func (e Env) Find() (Interpreter, bool) {
	if path := os.Getenv(e.Override); path != "" {
		if absolute, err := filepath.Abs(path); err == nil && filepath.Base(path) != path {
			path = absolute // programs run in other directories
		}
		return Interpreter(path), true
	}
	_, err := os.Stat(filepath.Join(e.dir(), "complete"))
	return Interpreter(filepath.Join(e.dir(), "bin", "python")), err == nil
}

// Check reports why Install could not work, without installing anything.
func (e Env) Check(ctx context.Context) error {
	py, installed := e.Find()
	if !installed {
		_, err := systemPython(ctx)
		return err
	}
	if _, err := exec.LookPath(string(py)); err != nil {
		return fmt.Errorf("the %s environment's Python does not run: %w", e.Name, err)
	}
	return nil
}

// Install returns the interpreter, after installing the environment if need
// be. It tells progress what it is doing. Processes may call it at once.
func (e Env) Install(ctx context.Context, progress func(string)) (Interpreter, error) {
	py, installed := e.Find()
	if installed {
		return py, nil
	}
	dir := e.dir()
	unlock, err := disk.Lock(ctx, dir+".lock", func() { progress("waiting for the " + e.Name + " environment to be installed") })
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, installed := e.Find(); installed {
		return py, nil
	}
	progress(fmt.Sprintf("installing the %s Python environment in %s (once)", e.Name, dir))
	if err := e.build(ctx, py, progress); err != nil {
		return "", fmt.Errorf("install the %s Python environment: %w", e.Name, err)
	}
	return py, os.WriteFile(filepath.Join(dir, "complete"), nil, 0o644)
}

func (e Env) dir() string {
	sum := sha256.Sum256([]byte(e.Pins))
	return disk.Cache("python", fmt.Sprintf("%s-%x", e.Name, sum[:6]))
}

func systemPython(ctx context.Context) (Interpreter, error) {
	for _, name := range []string{"python3", "python3.13", "python3.12", "python3.11"} {
		probe := exec.CommandContext(ctx, name, "-c", "import sys; assert sys.version_info >= (3, 11); print(sys.executable)")
		if path, err := probe.Output(); err == nil {
			return Interpreter(strings.TrimSpace(string(path))), nil
		}
	}
	return "", errors.New("no python3 of version 3.11 or later is on PATH: install one")
}
