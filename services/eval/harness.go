package eval

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"nuruk/infra/disk"
	"nuruk/infra/store"
	"nuruk/pipeline/export"
	"nuruk/pipeline/jobs"
	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

//go:embed harness/*.py
var harness embed.FS

// jobFile is job.json, all that the harness is told.
type jobFile struct {
	missing
	Model    string   `json:"model"`
	Revision string   `json:"revision"`
	Tasks    []string `json:"tasks"`
	Include  string   `json:"include"`
	Limit    int      `json:"limit"`
	GPU      bool     `json:"gpu"`
}

func program(spec *run.Spec, name string) jobs.Program {
	p := jobs.Program{
		Placement: spec.Eval.Placement, Label: "nuruk-eval", Dir: filepath.Join(spec.Train.Workdir, "evaluations", name),
		Args: []string{"harness/evaluate.py"}, Folders: []string{spec.Train.Workdir, spec.Eval.Include},
	}
	for _, baseline := range spec.Eval.Baselines {
		p.Folders = append(p.Folders, baseline.Folder)
	}
	return p
}

// run has one job make what is lacking, and stores it. The folder is named by
// the work, so that a later worker or run finds a job that is still going.
func (v evaluation) run(ctx context.Context, lacking missing) error {
	r := v.job.Run
	work := path.Base(string(artifact.KeyOf("job", keys.Eval(v.settings, v.content, 0), lacking)))
	p := program(r.Spec, fmt.Sprintf("%s-%.12s", v.subject, work))
	file := jobFile{
		missing:  lacking,
		Model:    p.Dir + ".model",
		Revision: "main",
		Tasks:    r.Eval.Tasks,
		Include:  r.Eval.Include,
		Limit:    r.Eval.Limit,
	}
	if b := v.baseline; b != nil {
		name, revision, _ := strings.Cut(b.Name, "@")
		file.Model = cmp.Or(b.Folder, name)
		if b.Folder == "" && revision != "" {
			file.Revision = revision
		}
	}
	trained, err := r.Model().Get(ctx)
	if err != nil {
		return err
	}
	file.GPU = trained != nil || p.Executor().Detached() ||
		jobs.ExecutorOf(r.Train.Placement).Detached() // otherwise the training has it

	v.job.Notes(ctx)("running " + strings.Join(r.Eval.Tasks, ", "))
	err = p.Once(ctx, v.job, func() error {
		return errors.Join(os.CopyFS(p.Dir, harness), disk.WriteJSON(filepath.Join(p.Dir, "job.json"), file),
			export.Sync(p.Dir+".model", export.Model(ctx, v.store, v.files)))
	}, func() bool { return disk.Exists(filepath.Join(p.Dir, "finished")) })
	if err != nil {
		return err
	}
	_ = os.RemoveAll(p.Dir + ".model")
	return v.keep(ctx, p.Dir, lacking)
}

func (v evaluation) keep(ctx context.Context, dir string, made missing) error {
	settings := v.settings
	for _, shots := range made.Shots {
		data, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("shots-%d.json", shots)))
		if err != nil {
			return err
		}
		results, err := parseResults(data, shots)
		if err == nil {
			err = store.ManifestAt[run.EvalResults](v.store, keys.Eval(settings, v.content, shots)).Put(ctx, results)
		}
		if err != nil {
			return err
		}
	}
	generations, err := disk.ReadJSON[run.Generations](filepath.Join(dir, "generations.json"))
	if generations == nil {
		return err
	}
	return store.ManifestAt[run.Generations](v.store, keys.Generations(settings, v.content)).Put(ctx, *generations)
}
