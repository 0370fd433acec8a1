package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/python"
)

// megatronPins are the NeMo container's Megatron, and what it needs besides nuruk's own PyTorch environment.
const megatronPins = "megatron-bridge==0.6.0 megatron-core==0.19.0 omegaconf==2.3.0 antlr4-python3-runtime==4.9.3 " +
	"hydra-core==1.3.2 einops==0.8.2 pillow==13.0.0"

// Megatron returns the path of a program named python, which runs the real Megatron-Bridge on the CPU.
// It does so as a job in a container might: with a home that it cannot write to, and a soft limit of 1,024 open files.
// testdata/megatron says what is simulated.
func Megatron(t *testing.T) python.Interpreter {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "testdata", "megatron") + ":" + installMegatron(t)
	script := fmt.Sprintf("#!/bin/sh\nulimit -Sn 1024\nexec env %s \"$@\"\n", shellescape.QuoteCommand([]string{
		"HOME=/sys", "PYTHONPATH=" + path, "PYTHONPYCACHEPREFIX=" + disk.Cache("python", "megatron-compiled"),
		"PYTHONDONTWRITEBYTECODE=", "TORCHDYNAMO_DISABLE=1", "GLOO_SOCKET_IFNAME=lo", string(Python(t, python.Torch())),
	}))
	program := filepath.Join(t.TempDir(), "python")
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	return python.Interpreter(program)
}

// installMegatron uses pip, since uv will not install packages that ask for Python 3.12 in an older one.
func installMegatron(t *testing.T) (folder string) {
	folder = disk.Cache("python", fmt.Sprintf("bridge-%.6x", sha256.Sum256([]byte(megatronPins))))
	unlock, err := disk.Lock(t.Context(), folder+".lock", func() {})
	require.NoError(t, err)
	defer unlock()
	if disk.Exists(filepath.Join(folder, "complete")) {
		return folder
	}
	if _, err := exec.LookPath("g++"); err != nil {
		Missing(t, "needs g++ to build Megatron's index helpers")
	}
	args := []string{"install", "--no-deps", "--no-compile", "--ignore-requires-python", "--target", folder}
	pip := python.Command{Module: "pip", Args: append(args, strings.Fields(megatronPins)...)}
	require.NoError(t, os.RemoveAll(folder))
	require.NoError(t, Python(t, python.Env{Name: "pip", Pins: "pip==25.3\n"}).Run(t.Context(), pip))
	require.NoError(t, disk.WriteBytes(filepath.Join(folder, "complete"), nil))
	return folder
}
