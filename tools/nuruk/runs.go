package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"

	"nuruk/infra/disk"
	"nuruk/infra/embedded"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// connectToRuns is connect for a command that acts on earlier runs. It makes no new home.
func connectToRuns(ctx context.Context, log *slog.Logger) (*app, error) {
	home, err := disk.Home()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(home); err != nil && embedded.URLsFromEnv().S3 == "" {
		return nil, fmt.Errorf("nothing has run in %s; go to the folder where the run started, or set NURUK_HOME", home)
	}
	return connect(ctx, log)
}

// openRun connects, and reads a run's results. It takes the latest run if id is empty.
func openRun(ctx context.Context, log *slog.Logger, id string) (a *app, r *runstore.Run, results *runstore.Results, err error) {
	if a, err = connectToRuns(ctx, log); err != nil {
		return nil, nil, nil, err
	}
	if r, err = a.findRun(ctx, id); err == nil {
		err = a.attend(ctx, readersOf(r), nil)
	}
	if err == nil {
		results, err = a.results(ctx, r)
	}
	if err != nil {
		a.close()
	}
	return a, r, results, err
}

// findRun returns the latest run if id is empty.
func (a *app) findRun(ctx context.Context, id string) (*runstore.Run, error) {
	if id == "" {
		return runstore.Latest(ctx, a.store)
	}
	r, err := runstore.Open(ctx, a.store, id)
	if errors.Is(err, runstore.ErrNoRun) {
		err = usageError{fmt.Errorf("%w; nuruk report lists them", err)}
	}
	return r, err
}

// abandoned reports whether the nuruk run that had a run to itself has gone.
func (a *app) abandoned(r *runstore.Run) bool {
	return r.Pool != event.SharedPool && !a.bus.Attended(r.Pool)
}

// readersOf names the pool of the commands that are reading a run. It has no work, and only tells gc that they are there.
func readersOf(r *runstore.Run) string {
	return "readers-" + path.Base(string(artifact.KeyOf("run", r.ID)))
}

// inUse reports whether a command is doing a run or reading it.
func (a *app) inUse(r *runstore.Run) bool {
	return r.Pool != event.SharedPool && a.bus.Attended(r.Pool) || a.bus.Attended(readersOf(r))
}

// results takes a run that was killed for interrupted.
func (a *app) results(ctx context.Context, r *runstore.Run) (*runstore.Results, error) {
	abandoned := a.abandoned(r) // asked first: its workers may end the run and go
	results, err := r.Results(ctx)
	if err == nil && results.Outcome == nil && abandoned {
		results.Outcome = &run.Outcome{State: run.Interrupted}
	}
	return results, err
}
