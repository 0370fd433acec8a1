// Package program is the kind of stage that passes each shard through an executable of the user's.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"nuruk/infra/store"
	"nuruk/pipeline/stage"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

const name = "program"

// Kind returns the program stage. It must never be publishable, since it runs a command.
func Kind() stage.Kind {
	return stage.Kind{Name: name, Version: 1, NewSettings: func() stage.Settings { return new(Settings) }, Open: open}
}

// Settings are those of a stage in which the user's program keeps, drops, edits, scores or annotates each document.
type Settings struct {
	// The executable and its arguments. No shell reads them.
	Command []string `json:"command"`
	// The files and folders that it needs besides those that the command names, relative to the recipe.
	Files recipe.Strings `json:"files,omitzero"`
	// How long it may go without reading or answering a document. Default: 30m.
	Timeout recipe.Duration `json:"timeout,omitzero"`
	recipe.Selection
}

// Check implements [stage.Settings].
func (s *Settings) Check(c recipe.Checker) {
	s.Timeout = cmp.Or(s.Timeout, recipe.Duration(30*time.Minute))
	c.Require(len(s.Command) > 0 && s.Command[0] != "", "command", "is required, such as [python3, mine.py]")
	for _, file := range s.Files {
		c.Require(!filepath.IsAbs(file) && !strings.HasPrefix(file, "~/"), "files",
			"%s must be relative to the recipe, since that is where the program finds its copy", file)
	}
	c.Selection("", s.Selection)
}

// Resolve implements [stage.Settings].
func (s *Settings) Resolve(ctx context.Context, e stage.Entry) (run.Stage, error) {
	bundle := bundler{entry: e, files: map[string]run.Copy{}}
	resolved, err := bundle.command(ctx, s.Command)
	for _, path := range s.Files {
		err = errors.Join(err, bundle.addAll(ctx, path))
	}
	result := run.Stage{
		Settings: run.SettingsOf(resolved), Runtime: run.SettingsOf(limits{s.Timeout}), Files: bundle.files,
		Rewrites: true, Annotates: true,
	}
	if s.Given() {
		result.Threshold = run.ThresholdOf(run.Rubric{Name: name}.With(s.Selection))
	}
	return result, err
}

// A command is the stage's resolved settings.
type command struct {
	Args []string `json:"command"`
	// Installed stands for the contents of an executable that is run where it lies.
	Installed artifact.Key `json:"installed,omitzero"`
}

type limits struct {
	Timeout recipe.Duration `json:"timeout_ns"`
}

type program struct {
	command
	limits
	files map[string]run.Copy
	store *store.Store
}

func open(_ context.Context, s *store.Store, resolved run.Stage) (stage.Processor, error) {
	c, commandErr := stage.Decode[command](resolved.Settings)
	l, err := stage.Decode[limits](resolved.Runtime)
	return program{c, l, resolved.Files, s}, cmp.Or(commandErr, err)
}

// Process starts the program in a new folder that has only its files. So it cannot depend on one that is no part of the key.
func (p program) Process(ctx context.Context, docs []shard.Document) ([]shard.Verdict, error) {
	root, err := os.MkdirTemp("", "nuruk-program-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	dir, err := unpack(ctx, p.store, p.files, root)
	if err != nil {
		return nil, err
	}
	running, err := start(p.Args, dir, root)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", p.Args[0], err)
	}
	verdicts, err := converse(ctx, running, docs, time.Duration(p.Timeout))
	stderr := running.stop()
	if err != nil {
		return nil, fmt.Errorf("%s %w; its standard error: %s", shellescape.QuoteCommand(p.Args), err, cmp.Or(stderr, "(empty)"))
	}
	return verdicts, nil
}
