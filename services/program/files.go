package program

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nuruk/infra/source"
	"nuruk/infra/store"
	"nuruk/pipeline/stage"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// This file takes a program's files to the workers.

// A bundler copies a program's files to the store, under their paths relative to the recipe.
type bundler struct {
	entry stage.Entry
	files map[string]run.Copy
}

// command adds each file that an argument names, alone or after an equals sign, and points the argument at the copy.
func (b bundler) command(ctx context.Context, given []string) (c command, err error) {
	c.Args = slices.Clone(given)
	for i, arg := range given {
		option, path := "", arg
		if before, after, found := strings.Cut(arg, "="); found && !b.isFile(arg) {
			option, path = before+"=", after
		}
		switch {
		case !b.isFile(path):
			if i == 0 && strings.Contains(arg, "/") {
				return c, b.entry.Problemf("command", "there is no file %s", b.entry.Recipe.Path(arg))
			}
		case i == 0 && b.isInstalled(path):
			c.Args[0] = b.entry.Recipe.Path(path)
			c.Installed, err = contentsOf(c.Args[0])
			b.entry.DependsOn("command", c.Installed)
		default:
			path = b.relative(path)
			err = b.add(ctx, "command", path)
			if i == 0 {
				path = "./" + path
			}
			c.Args[i] = option + path
		}
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func (b bundler) isFile(path string) bool {
	info, err := os.Stat(b.entry.Recipe.Path(path))
	return err == nil && info.Mode().IsRegular()
}

// isInstalled reports whether an executable is a binary that may need its surroundings, as a virtual environment's Python does.
// Those are the ones with an absolute path, or behind a link.
func (b bundler) isInstalled(path string) bool {
	full := b.entry.Recipe.Path(path)
	file, err := os.Open(full)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := bufio.NewReader(file).Peek(2)
	_, notLink := os.Readlink(full)
	return string(start) != "#!" && (notLink == nil || b.relative(path) != filepath.Clean(path))
}

func contentsOf(path string) (artifact.Key, error) {
	data, err := os.ReadFile(path)
	return artifact.KeyOf("file", artifact.BlobOf(data)), err
}

func (b bundler) relative(path string) string {
	relative, _ := filepath.Rel(b.entry.Recipe.Path("."), b.entry.Recipe.Path(path)) // both are absolute
	return relative
}

func (b bundler) add(ctx context.Context, key, path string) (err error) {
	b.files[path], err = b.entry.Upload(ctx, key, path)
	return err
}

// addAll adds a file, the files in a folder, or those that a pattern matches. It leaves out Python's caches.
func (b bundler) addAll(ctx context.Context, path string) error {
	files, err := source.List(ctx, b.entry.Recipe.Path(path), "")
	if err != nil {
		return b.entry.Problemf("files", "%w", err)
	}
	for _, file := range files {
		if filepath.Base(filepath.Dir(file.URL)) == "__pycache__" {
			continue
		}
		if err := b.add(ctx, "files", b.relative(file.URL)); err != nil {
			return err
		}
	}
	return nil
}

// unpack writes a program's files beneath a root, and returns the folder that stands for the recipe's.
// That folder is deep enough for the paths that lead out of it.
func unpack(ctx context.Context, s *store.Store, files map[string]run.Copy, root string) (dir string, err error) {
	depth := 0
	for path := range files {
		depth = max(depth, strings.Count(path, "../"))
	}
	dir = filepath.Join(root, strings.Repeat("_/", depth+1))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for path, chunks := range files {
		if err := write(filepath.Join(dir, path), s.Stream(ctx, chunks...)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func write(path string, content io.ReadCloser) error {
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
