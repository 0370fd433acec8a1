package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"

	"nuruk/examples"
)

type initCmd struct {
	Dir string `arg:"" default:"." help:"The folder to write to."`
}

func (c *initCmd) Run(con *console) error {
	starter, err := examples.Quickstart()
	if err != nil {
		return err
	}
	err = fs.WalkDir(starter, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(c.Dir, name)
		if _, missing := os.Lstat(path); err == nil && missing == nil && !entry.IsDir() {
			return usageError{fmt.Errorf("%s exists, so nothing was written; give another folder", path)}
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := os.CopyFS(c.Dir, starter); err != nil {
		return err
	}
	recipe := filepath.Join(c.Dir, "recipe.yaml")
	_, err = fmt.Fprintf(con.out,
		"Wrote %s with sample corpora and tasks. Next:\n  nuruk run %s\n", recipe, shellescape.Quote(recipe))
	return err
}
