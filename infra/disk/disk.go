// Package disk has the local file operations that must survive a crash or a
// second process: atomic writes, locks, and the place of the user's cache.
package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"nuruk/infra/human"
)

// Cache returns a path in the user's cache folder, or in NURUK_CACHE if set.
func Cache(elem ...string) string {
	dir := os.Getenv("NURUK_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			base = ".cache"
		}
		dir = filepath.Join(base, "nuruk")
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Home returns NURUK_HOME, or .nuruk in the working directory.
func Home() (string, error) { return filepath.Abs(cmp.Or(os.Getenv("NURUK_HOME"), ".nuruk")) }

// MakePrivate creates a folder that no other user can enter. One that exists
// keeps its permissions, which is how a team shares it.
func MakePrivate(dir string) error {
	dir = filepath.Clean(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// Write creates or replaces a file and its folders. The file appears whole,
// and only if fill succeeds.
func Write(path string, fill func(io.Writer) error) error {
	draft, err := NewDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := fill(draft); err != nil {
		return err
	}
	return draft.Commit(path)
}

// WriteBytes is [Write] for data in memory.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Lock takes an exclusive lock that ends with this process, however it ends.
// If another holds it, Lock calls waiting once, and waits.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	held, err := lock.TryLock()
	if err == nil && !held {
		waiting()
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// TryLock is [Lock] that does not wait. unlock may be called either way.
func TryLock(path string) (unlock func(), held bool) {
	lock := flock.New(path)
	held, _ = lock.TryLock()
	return func() { _ = lock.Close() }, held
}

// Append opens a log file, creating it and its folders if need be.
func Append(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
}

// Fits refuses a folder whose file system has fewer bytes free.
func Fits(dir string, size int64) error {
	var system syscall.Statfs_t
	if err := syscall.Statfs(dir, &system); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if free := system.Bavail * uint64(system.Bsize); free < uint64(size) {
		return fmt.Errorf("%s needs %s more, and has %s free", dir, human.Bytes(size), human.Bytes(free))
	}
	return nil
}

// Exists reports whether anything is at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// WriteJSON is [Write] for a value.
func WriteJSON(path string, value any) error {
	return Write(path, func(w io.Writer) error { return json.MarshalWrite(w, value, json.Deterministic(true)) })
}

// ReadJSON returns nil if there is no such file.
func ReadJSON[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	value := new(T)
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return value, nil
}
