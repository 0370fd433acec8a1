// Package examples carries the quick start inside the binary, for nuruk init.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed quickstart/recipe.yaml quickstart/data quickstart/tasks
var files embed.FS

// Quickstart returns the starter recipe and the files that it names.
func Quickstart() (fs.FS, error) { return fs.Sub(files, "quickstart") }
