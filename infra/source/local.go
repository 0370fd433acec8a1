package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"nuruk/schemas/run"
)

func listLocal(path, root string) ([]run.File, error) {
	base, disk := cmp.Or(root, "/"), os.DirFS("/")
	if root != "" {
		confined, err := os.OpenRoot(root) // which follows no link out of it
		if err != nil {
			return nil, err
		}
		defer confined.Close()
		disk = confined.FS()
	}
	whole, err := filepath.Rel(base, path)
	if err != nil {
		return nil, err
	}

	// A path that exists is taken literally, even if it has brackets in its name.
	dir, pattern := whole, "**"
	info, err := fs.Stat(disk, dir)
	for ; errors.Is(err, fs.ErrNotExist) && dir != "."; info, err = fs.Stat(disk, dir) {
		dir = filepath.Dir(dir)
		pattern, _ = filepath.Rel(dir, whole)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	} else if info.Mode().IsRegular() {
		return []run.File{localFile(path, filepath.Base(path), root, info)}, nil
	}

	var files []run.File
	folder, err := fs.Sub(disk, dir)
	add := func(name string, _ fs.DirEntry) error {
		info, err := fs.Stat(folder, name)
		if err == nil && info.Mode().IsRegular() {
			files = append(files, localFile(filepath.Join(base, dir, name), name, root, info))
		}
		return err
	}
	if err == nil {
		err = doublestar.GlobWalk(folder, andBeneath(pattern), add, doublestar.WithFailOnIOErrors())
	}
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", path, err)
	}
	return files, nil
}

func localFile(path, name, root string, info fs.FileInfo) run.File {
	return run.File{URL: path, Name: name, Root: root, Size: info.Size(), Version: modified(info), Inode: InodeOf(info)}
}

func modified(info fs.FileInfo) string { return strconv.FormatInt(info.ModTime().UnixNano(), 10) }

// InodeOf returns the inode number and change time of a local file.
func InodeOf(info fs.FileInfo) run.Inode {
	stat := info.Sys().(*syscall.Stat_t)
	return run.Inode{Number: stat.Ino, Changed: stat.Ctim.Nano()}
}

func openLocal(want run.File) (Reader, error) {
	var file *os.File
	inRoot, err := filepath.Rel(want.Root, want.URL)
	if want.Root == "" {
		file, err = os.Open(want.URL)
	} else if err == nil {
		file, err = os.OpenInRoot(want.Root, inRoot)
	}
	if err != nil {
		return nil, err
	}
	reader := localReader{file, want}
	if err := reader.unchanged(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return reader, nil
}

// A localReader gives only bytes of the version that was listed.
type localReader struct {
	file *os.File
	want run.File
}

// ReadAt checks the file after each read, since a write updates the file's times before it changes its bytes.
func (r localReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(p, offset)
	if changed := r.unchanged(); changed != nil {
		return 0, changed
	}
	return n, err
}

func (r localReader) Close() error { return r.file.Close() }

// unchanged leaves out the inode's number, which may differ between machines that mount the file.
func (r localReader) unchanged() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	sameInode := r.want.Inode.Changed == 0 || r.want.Inode.Changed == InodeOf(info).Changed
	if !sameInode || info.Size() != r.want.Size || modified(info) != r.want.Version {
		return fmt.Errorf("%s %w", r.want.URL, ErrChanged)
	}
	return nil
}
