package jobs

import (
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed gpus.py
var gpusModule []byte

// WriteCode copies a folder of Python into a job's folder, and adds the modules that every job may import.
func WriteCode(dir string, code fs.FS, folder string) error {
	if err := os.CopyFS(dir, code); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, folder, "gpus.py"), gpusModule, 0o644)
}
