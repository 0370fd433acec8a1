package source

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/bmatcuk/doublestar/v4"

	"nuruk/schemas/run"
)

func listLocal(path string) ([]run.File, error) {
	// What exists is taken as it is written, even with brackets in its name.
	root, pattern := path, "**"
	info, err := os.Stat(root)
	for ; os.IsNotExist(err); info, err = os.Stat(root) {
		root = filepath.Dir(root)
		pattern, _ = filepath.Rel(root, path)
	}
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []run.File{localFile(path, filepath.Base(path), info)}, nil
	}

	var files []run.File
	folder := os.DirFS(root)
	add := func(name string, _ fs.DirEntry) error {
		info, err := fs.Stat(folder, name)
		if err == nil && info.Mode().IsRegular() {
			files = append(files, localFile(filepath.Join(root, name), name, info))
		}
		return err
	}
	if err := doublestar.GlobWalk(folder, andBeneath(pattern), add, doublestar.WithFailOnIOErrors()); err != nil {
		return nil, fmt.Errorf("list %s: %w", path, err)
	}
	return files, nil
}

func localFile(path, name string, info fs.FileInfo) run.File {
	return run.File{URL: path, Name: name, Size: info.Size(), Version: strconv.FormatInt(info.ModTime().UnixNano(), 10)}
}

func openLocal(want run.File) (Reader, error) {
	file, err := os.Open(want.URL)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || localFile(want.URL, want.Name, info) != want {
		_ = file.Close()
		return nil, fmt.Errorf("%s %w", want.URL, ErrChanged)
	}
	return file, nil
}
