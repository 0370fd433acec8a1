package trainlaunch

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/loopback"
	"nuruk/infra/python"
	"nuruk/pipeline/export"
	"nuruk/pipeline/jobs"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/megatron"
	"nuruk/schemas/run"
)

// A megatronBench gives nuruk's driver and settings to the real Megatron-Bridge, as one rank on the CPU.
type megatronBench struct {
	t      *testing.T
	python python.Interpreter
	nemo
	file jobFile
}

// newMegatronBench stages a dataset of so many pairs of files.
func newMegatronBench(t *testing.T, train run.Train, pairs int) *megatronBench {
	folder := t.TempDir()
	b := &megatronBench{t: t, python: testbed.Megatron(t), nemo: nemo{folder, &train}}
	b.file = jobFile{Settings: train, Folder: folder, Data: filepath.Join(folder, "data")}
	corpus := export.Corpus{Share: 1}
	for i := range pairs {
		prefix := export.Prefix("web", false, i)
		index := megatron.Index{Type: megatron.IDTypeFor(256), Lengths: []int32{40, 60}}
		path := filepath.Join(b.file.Data, prefix)
		require.NoError(t, disk.WriteBytes(path+".bin", bytes.Repeat([]byte{byte(i), 0, 7, 0}, 50)))
		require.NoError(t, disk.Write(path+".idx", index.Write))
		corpus.Train, corpus.Weights = append(corpus.Train, prefix), append(corpus.Weights, 1/float64(pairs))
	}
	corpus.Validation = corpus.Train[:1]
	b.file.Corpora = []export.Corpus{corpus}
	require.NoError(t, export.Sync(filepath.Join(folder, "base"), []export.File{
		jsonFile("config.json", modelConfig(train.Training, b.dtype(), 0)),
		jsonFile("tokenizer_config.json", map[string]any{"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "</s>"}),
		export.Literal("tokenizer.json",
			[]byte(`{"added_tokens": [], "model": {"type": "WordLevel", "vocab": {"</s>": 0}, "unk_token": "</s>"}}`)),
	}))
	return b
}

// start begins the next attempt, in a process group of its own.
func (b *megatronBench) start(skip ...int) *exec.Cmd {
	a := &b.file
	a.Attempt, a.From, a.Recovery.Skip = a.Attempt+1, slices.Max(append(b.saved(), 0)), skip
	require.NoError(b.t, errors.Join(
		jobs.WriteCode(a.dir(), trainer, "trainer"), b.furnish(a.dir()), disk.WriteJSON(filepath.Join(a.dir(), "job.json"), a)))
	log, err := disk.Append(filepath.Join(a.dir(), jobs.LogFile))
	require.NoError(b.t, err)
	defer log.Close()
	address, err := loopback.FreeAddress(b.t.Context())
	require.NoError(b.t, err)
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(b.t.Context(), string(b.python), append([]string{"-u"}, a.program().Args...)...)
	cmd.Env = append(os.Environ(), "MASTER_ADDR="+host, "MASTER_PORT="+port)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = a.dir(), log, log, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(b.t, cmd.Start())
	return cmd
}

func (b *megatronBench) log() []byte {
	log, _ := os.ReadFile(filepath.Join(b.file.dir(), jobs.LogFile))
	return log
}

// progress returns what train-launch reads in the attempt's log, such as "step 1".
func (b *megatronBench) progress() (read []string) {
	last := b.file.From
	for line := range bytes.Lines(b.log()) {
		if p := b.parse(line, last); p.Kind != "" {
			require.False(b.t, p.NaN, "%s", line)
			read, last = append(read, fmt.Sprint(p.Kind, " ", p.Step.Step)), p.Step.Step
		}
	}
	return read
}

func (b *megatronBench) requireExit(err error) {
	b.t.Helper()
	log := b.log()
	require.NoError(b.t, err, "%s", log[max(0, len(log)-4000):])
}

func TestTheRealMegatronTrainsStopsAndResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("it imports Megatron twice")
	}
	b := newMegatronBench(t, run.Train{
		Training: run.Training{
			NeMo: true, Steps: 8, SeqLen: 16, GlobalBatch: 8, WarmupSteps: 1, LR: 1e-2, MinLR: 1e-3, Seed: 1,
			Model: run.Architecture{Layers: 1, Hidden: 32, FFN: 64, Heads: 2, KVHeads: 1, HeadDim: 16, VocabSize: 256},
		},
		MicroBatch: 4, CheckpointEvery: 2, KeepCheckpoints: 9, TimeoutSeconds: 60, StopAt: 2,
		Overrides: map[string]string{"dataset.num_workers": "2", "logger.tensorboard_dir": "null"},
	}, 300)

	job, exited := b.start(), make(chan error, 1)
	go func() { exited <- job.Wait() }()
	require.Eventually(t, func() bool { return len(exited) > 0 || b.whole(2) }, 5*time.Minute, 50*time.Millisecond)
	_ = syscall.Kill(-job.Process.Pid, syscall.SIGTERM) // the loader's workers get it too, as from some Slurms
	b.requireExit(<-exited)
	require.Subset(t, b.progress(), []string{"step 1", "step 2", "validation 2", "checkpoint 2"})
	stopped := slices.Max(b.saved())
	require.Contains(t, []int{2, 3}, stopped)

	b.requireExit(b.start(stopped+1, 6, 8).Wait())
	require.Subset(t, b.saved(), []int{4, 6, 8}, "a step that is skipped still has its checkpoint")
	require.Subset(t, b.progress(), []string{"step 5", "checkpoint 6", "step 7", "checkpoint 8"})
	require.NotContains(t, b.progress(), "step 6")
	require.Contains(t, string(b.log()), "overlap_param_gather=False", "or the ranks would never share their updates")
	require.True(t, b.trained())
}
