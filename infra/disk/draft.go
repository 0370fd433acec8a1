package disk

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A Draft is a temporary file that is being written. It gets its final name when it is committed.
type Draft struct {
	*bufio.Writer
	file *os.File
}

// NewDraft creates one in a folder, which must be on the file system of its final path.
func NewDraft(dir string) (*Draft, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, draftPrefix+rand.Text()), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // without locks, none is taken for abandoned
	return &Draft{bufio.NewWriterSize(&eager{file: file}, 64<<10), file}, nil
}

const draftPrefix = ".nuruk-draft-"

// Commit makes the draft durable, and gives it a path, in place of any file there.
func (d *Draft) Commit(path string) error {
	if err := cmp.Or(d.Flush(), d.file.Sync(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return errors.Join(os.Rename(d.file.Name(), path), d.file.Close())
}

// Discard removes the draft, unless it was committed.
func (d *Draft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

// RemoveAbandoned removes a folder's drafts whose writers were killed.
func RemoveAbandoned(dir string) {
	names, _ := fs.Glob(os.DirFS(dir), draftPrefix+"*")
	for _, name := range names {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		// An empty draft may have just been created, and not be locked yet.
		if info, err := file.Stat(); err == nil && (info.Size() > 0 || time.Since(info.ModTime()) > time.Minute) &&
			unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.Remove(file.Name())
		}
		_ = file.Close()
	}
}

// eager starts flushing a large file while it is being written, so that the final sync has little left to do.
type eager struct {
	file             *os.File
	started, written int64
}

func (e *eager) Write(data []byte) (int, error) {
	n, err := e.file.Write(data)
	e.written += int64(n)
	if e.written-e.started >= 8<<20 {
		_ = unix.SyncFileRange(int(e.file.Fd()), e.started, e.written-e.started, unix.SYNC_FILE_RANGE_WRITE) // it is only a hint
		e.started = e.written
	}
	return n, err
}
