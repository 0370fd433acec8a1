// Package rehearsal runs a recipe's real jobs at a small size, so that what would fail on a cluster fails in minutes.
//
// It is an ordinary run on generated text, with servers of its own and no recovery.
// All that it makes is in one folder of the workdir, which it removes.
package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nuruk/infra/clock"
	"nuruk/infra/disk"
	"nuruk/infra/embedded"
	"nuruk/pipeline/export"
	"nuruk/pipeline/jobs"
	"nuruk/pipeline/lifecycle"
	"nuruk/pipeline/runstore"
	"nuruk/pipeline/worker"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// A Rehearsal is of one recipe, which must have train.
type Rehearsal struct {
	Recipe  *recipe.Recipe
	Workdir string
	// Nodes are those to use, if the user chooses them. Exclude are those not to.
	Nodes, Exclude []string
	// Equip gives a client its services.
	Equip func(*lifecycle.Client)
	Log   *slog.Logger
}

// Run returns an error only if the rehearsal could not be held, or not be cleared away.
func (r Rehearsal) Run(ctx context.Context) (report Report, err error) {
	if !disk.Exists(r.Workdir) {
		defer os.Remove(r.Workdir) // unless something else is in it by then
	}
	if err := disk.MakePrivate(r.Workdir); err != nil {
		return report, err
	}
	dir, err := os.MkdirTemp(r.Workdir, "rehearsal-")
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	small, err := r.smallRecipe(dir)
	if err != nil {
		return report, err
	}
	c, err := lifecycle.Connect(ctx, filepath.Join(dir, "home"), embedded.URLs{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return report, err
	}
	defer c.Close()
	r.Equip(c)
	c.Routes = slices.DeleteFunc(c.Routes, func(route worker.Route) bool { return route.Service() == "recovery" })

	running, stop := context.WithCancel(ctx)
	defer stop()
	judge := &judge{log: r.Log, stop: stop}
	judge.finish(r.perform(running, c, small, judge))
	if err := errors.Join(endJobs(ctx, c), ctx.Err()); err != nil {
		return report, err
	}
	report = judge.report(small.Train, r.Recipe.Train)
	if report.Failed() {
		report.Log = lastLines(dir, run.Placement{Secrets: small.Train.Secrets})
	}
	return report, nil
}

func (r Rehearsal) perform(ctx context.Context, c *lifecycle.Client, small *recipe.Recipe, observer lifecycle.Observer) error {
	spec, err := c.Resolve(ctx, small, false)
	if err != nil {
		return err
	}
	r.adjust(spec)
	out, err := export.OpenOut(filepath.Join(c.Home, "out"), spec, "")
	if err != nil {
		return err
	}
	defer out.Close()
	summary, err := c.Run(ctx, spec, out, observer)
	if err == nil && summary.State != run.Succeeded {
		err = fmt.Errorf("the run %s: %s", summary.State, summary.Error)
	}
	return err
}

// endJobs cancels those that are live, and waits until they no longer write to the folder.
func endJobs(ctx context.Context, c *lifecycle.Client) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	runs, _, err := runstore.All(ctx, c.Store)
	for _, r := range runs {
		live, cancelErr := jobs.Cancel(ctx, r)
		for len(live) > 0 && clock.Sleep(ctx, 250*time.Millisecond) {
			live, _ = jobs.Live(ctx, r)
		}
		err = errors.Join(err, cancelErr)
	}
	return err
}

// lastLines returns the end of the log of the latest job, since the file is about to be removed.
func lastLines(dir string, p run.Placement) []string {
	var latest string
	var written time.Time
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Name() == jobs.LogFile && info.ModTime().After(written) {
			latest, written = path, info.ModTime()
		}
		return nil
	})
	text, _ := os.ReadFile(latest) // no job may have started
	lines := strings.FieldsFunc(jobs.WithoutSecrets(p, string(text)), func(r rune) bool { return r == '\n' })
	return lines[max(0, len(lines)-30):]
}
