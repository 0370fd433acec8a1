package lifecycle

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"nuruk/infra/embedded"
	"nuruk/infra/python"
)

// InstallHistory installs chDB, unless an outside ClickHouse takes its place.
func InstallHistory(ctx context.Context, log *slog.Logger) error {
	if embedded.URLsFromEnv().ClickHouse != "" {
		return nil
	}
	_, err := python.History().Install(ctx, func(line string) { log.Info(line) })
	return err
}

// ReadyHistory installs and migrates the history, for a command that is about to read it.
func (c *Client) ReadyHistory(ctx context.Context) error {
	if err := InstallHistory(ctx, c.Log); err != nil {
		return err
	}
	return c.History.Migrate(ctx)
}

// Record runs the recorder until finish, which first lets it catch up. It
// outlasts a Ctrl-C, so that the history says how the run ended.
func (c *Client) Record(ctx context.Context) (finish func()) {
	if err := InstallHistory(ctx, c.Log); err != nil && ctx.Err() == nil {
		c.Log.Warn("going on without the history", "error", err)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var recording sync.WaitGroup
	recording.Go(func() { c.Recorder.Serve(ctx) })
	return func() {
		limited, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if err := c.Recorder.CatchUp(limited); err != nil {
			c.Log.Warn("the history is behind, and catches up during the next run", "error", err)
		}
		stop()
		recording.Wait()
	}
}
