package trainlaunch

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"nuruk/infra/disk"
	"nuruk/infra/export"
	"nuruk/infra/python"
	"nuruk/infra/store"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

//go:embed trainer/*.py
var trainer embed.FS

// diverged is the trainer's exit status for a loss that is not a number.
const diverged = 3

// A training is all the attempts at one identity. Its folder holds:
//
//	attempts/NNNN/  job.json, the trainer's code, progress.jsonl and log.txt
//	checkpoints/    the last two
//	export/         model/ and summary.json, once the last step is done
type training struct {
	store  *store.Store
	job    *worker.Job
	blend  []run.Part
	id     string
	folder string
}

// jobFile is job.json, all that the trainer is told.
type jobFile struct {
	Format          int             `json:"format"`
	Attempt         int             `json:"attempt"`
	Folder          string          `json:"folder"`
	Training        run.Training    `json:"training"`
	MicroBatch      int             `json:"micro_batch"`
	CheckpointEvery int             `json:"checkpoint_every"`
	Data            string          `json:"data"`
	Corpora         []export.Corpus `json:"corpora"`
	Tokenizer       string          `json:"tokenizer"`
	EOD             string          `json:"eod"`
	EODID           uint32          `json:"eod_id"`
}

// finish takes the training from wherever its folder stands to a stored model.
func (t training) finish(ctx context.Context) (run.Model, error) {
	exported := filepath.Join(t.folder, "export")
	if _, err := os.Stat(exported); errors.Is(err, fs.ErrNotExist) {
		if err := t.attempt(ctx); err != nil {
			return run.Model{}, err
		}
	}
	return t.upload(ctx, exported)
}

func (t training) attempt(ctx context.Context) error {
	py, err := python.Torch().Install(ctx, t.job.Notes(ctx))
	if err != nil {
		return err
	}
	file, err := t.stage(ctx)
	if err != nil {
		return fmt.Errorf("stage the dataset: %w", err)
	}
	dir, err := t.writeAttempt(&file)
	if err != nil {
		return err
	}
	log, err := disk.Append(filepath.Join(dir, "log.txt"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := python.Command{Module: filepath.Join(dir, "trainer", "train.py"), Args: []string{dir}, Output: log, Grace: time.Minute}
	for name, value := range t.job.Run.Train.Env {
		command.Env = append(command.Env, name+"="+value)
	}

	progress := follower{
		path:    filepath.Join(dir, "progress.jsonl"),
		attempt: event.Attempt{Place: event.Place{Run: t.job.Run.ID}, Training: t.id, Attempt: file.Attempt},
		publish: t.job.Publish,
	}
	if err = progress.during(ctx, func() error { return py.Run(ctx, command) }); err == nil {
		return nil
	}
	err = fmt.Errorf("attempt %d: %w (see %s)", file.Attempt, err, log.Name())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == diverged {
		return worker.Permanent(err) // the same data in the same order would do the same
	}
	return err
}

// stage puts the dataset and the tokenizer in the workdir, where trainings on
// the same data share them.
func (t training) stage(ctx context.Context) (jobFile, error) {
	train, tokenizer := t.job.Run.Train, t.job.Run.Tokenizer
	files, corpora, err := export.Dataset(ctx, t.store, t.blend, export.FileSize)
	if err != nil {
		return jobFile{}, err
	}
	files = append(files, export.Blob(ctx, t.store, "_tokenizer.json", tokenizer.File)) // no corpus can have that name
	var contents []any
	for _, file := range files {
		contents = append(contents, file.Path, file.Key)
	}
	data := filepath.Join(train.Workdir, "data", path.Base(string(artifact.KeyOf("staged", contents)))[:16])
	return jobFile{
		Format: 1, Folder: t.folder, Training: train.Training, MicroBatch: train.MicroBatch, CheckpointEvery: train.CheckpointEvery,
		Data: data, Corpora: corpora, Tokenizer: filepath.Join(data, "_tokenizer.json"), EOD: tokenizer.EOD, EODID: tokenizer.EODID,
	}, export.Sync(data, files)
}

// writeAttempt numbers the job, and returns its folder.
func (t training) writeAttempt(file *jobFile) (dir string, err error) {
	for {
		file.Attempt++
		dir = filepath.Join(t.folder, "attempts", fmt.Sprintf("%04d", file.Attempt))
		if _, err := os.Stat(dir); err != nil {
			break
		}
	}
	if err := os.CopyFS(dir, trainer); err != nil {
		return "", err
	}
	data, err := json.Marshal(file)
	if err != nil {
		return "", err
	}
	return dir, disk.WriteBytes(filepath.Join(dir, "job.json"), data)
}

func (t training) upload(ctx context.Context, exported string) (model run.Model, err error) {
	summary, err := os.ReadFile(filepath.Join(exported, "summary.json"))
	if err != nil {
		return model, err
	}
	if err := json.Unmarshal(summary, &model.Train); err != nil {
		return model, fmt.Errorf("read the summary in %s: %w", exported, err)
	}
	entries, err := os.ReadDir(filepath.Join(exported, "model"))
	model.Files = map[string]artifact.Blob{}
	for i := 0; i < len(entries) && err == nil; i++ {
		name := entries[i].Name()
		model.Files[name], err = t.store.PutFile(ctx, filepath.Join(exported, "model", name))
	}
	return model, err
}
