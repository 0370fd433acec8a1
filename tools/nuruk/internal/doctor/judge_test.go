package doctor

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/run"
)

func TestJudgeNamesTheNodeAndTheRemedy(t *testing.T) {
	healthy := parse("driver=580.1\ngpus=8\ninfiniband=8\ninfiniband_down=\nenroot=4.2.1\npyxis=yes\nuserns=allowed\nmemlock=unlimited\nshm=500000\nshared=yes\nfree:/tmp=90\n")
	needs := Needs{GPUs: 8, Driver: 575, OpenFiles: 8192, Workdir: "/lustre", Slurm: run.Slurm{Container: "nemo.sqsh"}}
	for change, want := range map[string]string{
		"driver=575.2":                         "its driver is 575.2, against 580.1 on 2 of the 3 nodes; install the same driver",
		"driver=none\ngpus=0":                  "nvidia-smi does not answer; install or reload the NVIDIA driver",
		"driver=570.86.15":                     "its driver is 570.86.15, and nuruk's PyTorch needs 575 or later",
		"open_files=4096":                      "a job may open only 4096 files, and a large dataset needs 8192; give slurmd",
		"gpus=7":                               "7 GPUs answer, and the job needs 8; look for an Xid",
		"infiniband=7\ninfiniband_down=mlx5_3": "it has 7 active InfiniBand ports, against 8 on 2 of the 3 nodes; see ibstat mlx5_3",
		"enroot=3.5.0":                         "its enroot is 3.5.0, against 4.2.1",
		"pyxis=none":                           "pyxis is missing or built for another Slurm; run the deploy",
		"userns=restricted":                    "no profile covers enroot-nsenter; run the deploy",
		"memlock=8192":                         "limited to 8192 kB, which breaks RDMA; give slurmd LimitMEMLOCK",
		"shm=64":                               "/dev/shm holds only 64 MB",
		"shared=no":                            "the workdir /lustre",
		"missing=/a\nmissing=/b":               "it cannot see /a, /b",
		"free:local_data=3":                    "local_data has 3 GB free",
	} {
		odd := maps.Clone(healthy)
		maps.Copy(odd, parse(change))
		findings := Judge(map[string]Facts{"n1": healthy, "n2": odd, "n3": healthy}, needs)
		require.Len(t, findings, 3, change)
		require.Equal(t, []any{OK, "n2", OK}, []any{findings[0].Level, findings[1].Place, findings[2].Level})
		require.Contains(t, findings[1].Detail+"; "+findings[1].Remedy, want)
	}
}
