package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"nuruk/infra/disk"
	"nuruk/infra/embedded"
	"nuruk/pipeline/runstore"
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
		err = a.Hold(ctx, r)
	}
	if err == nil {
		results, err = a.Results(ctx, r)
	}
	if err != nil {
		a.Close()
	}
	return a, r, results, err
}

// findRun returns the latest run if id is empty.
func (a *app) findRun(ctx context.Context, id string) (*runstore.Run, error) {
	if id == "" {
		return runstore.Latest(ctx, a.Store)
	}
	r, err := runstore.Open(ctx, a.Store, id)
	if errors.Is(err, runstore.ErrNoRun) {
		err = usageError{fmt.Errorf("%w; nuruk report lists them", err)}
	}
	return r, err
}
