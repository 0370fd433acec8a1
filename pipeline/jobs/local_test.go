package jobs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
)

func TestALocalJobThatHangsIsKilled(t *testing.T) {
	t.Setenv("NURUK_PYTHON", string(testbed.Python(t, python.History())))
	p := Program{Placement: run.Placement{GPUsPerNode: 2}, Dir: t.TempDir(), Args: []string{"hang.py"}}
	const hang = "import os, signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nopen(os.environ['RANK'], 'w')\nsignal.pause()"
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "hang.py"), []byte(hang), 0o600))
	p.Steer = func(run.JobEnd) Order {
		if disk.Exists(filepath.Join(p.Dir, "0")) && disk.Exists(filepath.Join(p.Dir, "1")) {
			return Kill
		}
		return GoOn
	}
	end, err := p.Wait(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []any{"FAILED", false}, []any{end.State, end.Asked})
}
