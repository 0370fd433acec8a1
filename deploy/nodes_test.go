package deploy_test

import (
	_ "embed"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

//go:embed testdata/pyinfra.txt
var pyinfraPins string

func TestTheNodeDeployPassesADryRun(t *testing.T) {
	if _, err := exec.LookPath("dpkg"); err != nil {
		testbed.Missing(t, "needs Debian or Ubuntu")
	}
	cluster := testbed.StartSlurm(t) // srun wants a configuration even to give its version
	py := testbed.Python(t, python.Env{Name: "pyinfra", Pins: pyinfraPins})
	output := cluster.Do(string(py), "-m", "pyinfra", "@local", "nodes/deploy.py", "--dry")
	for _, operation := range []string{"Install enroot+caps", "Configure enroot", "Build pyxis", "Load pyxis in Slurm"} {
		require.Contains(t, output, operation)
	}
}
