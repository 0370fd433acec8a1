// Package export writes a run's results from the store to a local folder.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"nuruk/infra/disk"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// A File is one file to write.
type File struct {
	Path  string       // relative to the folder
	Key   artifact.Key // stands for the contents
	Size  int64        // about, or 0 if it is unknown
	Write func(io.Writer) error

	masked bool // its personal data is hidden

	// A .bin file can go on from a draft of its first pieces.
	pieces []run.Piece
	from   func(w io.Writer, piece int) error
	begun  *draft
}

// stateFile lists the files that nuruk wrote. It replaces or removes no others.
const stateFile = ".nuruk-export.json"

type state struct {
	Format int              `json:"format"`
	Files  map[string]stamp `json:"files"`
	// Runs has the run that made each part of an [Out].
	Runs map[string]string `json:"runs,omitzero"`
}

type stamp struct {
	Key      artifact.Key `json:"key"`
	Size     int64        `json:"size"`
	Modified int64        `json:"modified"`
	CRC32    uint32       `json:"crc32"` // for copies to be checked against
	Masked   bool         `json:"masked,omitzero"`
}

func stampOf(dir string, file File, sum uint32) stamp {
	info, err := os.Stat(filepath.Join(dir, file.Path))
	if err != nil {
		return stamp{}
	}
	return stamp{file.Key, info.Size(), info.ModTime().UnixNano(), sum, file.masked}
}

// Sync makes a folder that is nuruk's own hold the files, and no others from an
// earlier Sync. A file that is there, untouched, is not written again.
func Sync(dir string, files []File) error {
	s, err := load(dir)
	if err != nil {
		return err
	}
	return s.sync(dir, files, func(string) bool { return false })
}

// Synced reports whether a folder is one that [Sync] has written.
func Synced(dir string) bool { return disk.Exists(filepath.Join(dir, stateFile)) }

// sync removes the listed files that are not among the new ones, unless they are to be kept.
func (s state) sync(dir string, files []File, keep func(path string) bool) error {
	disk.RemoveAbandoned(dir)
	wanted := map[string]bool{}
	for _, file := range files {
		wanted[file.Path] = true
	}
	for path := range s.Files {
		if wanted[path] || keep(path) {
			continue
		}
		if err := remove(dir, path); err != nil {
			return err
		}
		delete(s.Files, path)
	}
	return s.write(dir, files)
}

// atOnce is how many files are written in parallel.
const atOnce = 8

// write notes the finished files every second, so that a crash repeats few.
func (s state) write(dir string, files []File) error {
	var missing []File
	var size int64
	for _, file := range files {
		if !filepath.IsLocal(file.Path) {
			return fmt.Errorf("%q is outside the folder", file.Path)
		}
		was := s.Files[file.Path]
		if now := stampOf(dir, file, was.CRC32); now.Key == "" || now != was {
			missing, size = append(missing, file), size+file.Size
			if file.begun != nil {
				size -= file.begun.size
			}
		}
	}
	// Files are listed before they are written, so that a crash leaves none unknown.
	for _, file := range missing {
		s.Files[file.Path] = stamp{}
	}
	if err := s.save(dir); err != nil {
		return err
	}
	if err := disk.Fits(dir, size); err != nil {
		return err
	}
	var mu sync.Mutex
	saved := time.Now()
	var writers errgroup.Group
	writers.SetLimit(atOnce)
	for _, file := range missing {
		writers.Go(func() error {
			path := filepath.Join(dir, file.Path)
			sum, err := file.write(dir)
			if err != nil {
				return fmt.Errorf("write %s: %w", path, err)
			}
			mu.Lock()
			defer mu.Unlock()
			s.Files[file.Path] = stampOf(dir, file, sum)
			if time.Since(saved) < time.Second {
				return nil
			}
			saved = time.Now()
			return s.save(dir)
		})
	}
	return cmp.Or(writers.Wait(), s.save(dir))
}

// write drafts the file at the top of the folder, where a later [Sync] finds it if this process is killed.
func (f File) write(dir string) (sum uint32, err error) {
	d, fill := f.begun, f.Write
	if d != nil {
		fill = func(w io.Writer) error { return f.from(w, len(d.pieces)) }
	} else if d, err = newDraft(dir); err != nil {
		return 0, err
	}
	defer d.file.Discard()
	if err := fill(d); err != nil {
		return 0, err
	}
	return d.sum.Sum32(), d.file.Commit(filepath.Join(dir, f.Path))
}

// remove removes a file, and the folders that this leaves empty.
func remove(dir, path string) error {
	if !filepath.IsLocal(path) {
		return nil
	}
	if err := os.Remove(filepath.Join(dir, path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for path = filepath.Dir(path); path != "." && os.Remove(filepath.Join(dir, path)) == nil; {
		path = filepath.Dir(path)
	}
	return nil
}

func load(dir string) (state, error) {
	found, err := disk.ReadJSON[state](filepath.Join(dir, stateFile))
	s := *cmp.Or(found, &state{Format: 1})
	if s.Format > outFormat {
		return s, fmt.Errorf("%s has format %d; upgrade nuruk", filepath.Join(dir, stateFile), s.Format)
	}
	if s.Files == nil {
		s.Files = map[string]stamp{}
	}
	return s, err
}

func (s state) save(dir string) error { return disk.WriteJSON(filepath.Join(dir, stateFile), s) }
