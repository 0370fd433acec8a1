package export

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nuruk/infra/disk"
)

// Check reads a folder, and returns the files that it lacks or that differ from what was written.
func Check(dir string, files []File) (wrong []File, err error) {
	if !disk.Exists(filepath.Join(dir, stateFile)) {
		return nil, fmt.Errorf("nuruk has exported nothing to %s", dir)
	}
	s, err := load(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if was, listed := s.Files[file.Path]; listed && was.Key != "" && was.Key != file.Key {
			return nil, fmt.Errorf("%s is from another run; name that run, or export this one", filepath.Join(dir, file.Path))
		}
		sum, err := checksum(filepath.Join(dir, file.Path))
		if errors.Is(err, fs.ErrNotExist) || err == nil && sum != s.Files[file.Path].CRC32 {
			wrong = append(wrong, file)
		} else if err != nil {
			return nil, err
		}
	}
	return wrong, nil
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	hash := crc32.NewIEEE()
	_, err = io.Copy(hash, file)
	return hash.Sum32(), err
}

// Rewrite writes some of a folder's files again, and leaves the others.
func Rewrite(dir string, files []File) error {
	unlock, err := lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	s, err := load(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, listed := s.Files[file.Path]; !listed && disk.Exists(filepath.Join(dir, file.Path)) {
			return notOurs(dir, file.Path)
		}
		s.Files[file.Path] = stamp{}
	}
	return s.write(dir, files)
}

// TextIn returns the format in which a folder has a run's text, if it has that.
func TextIn(dir, id string) TextFormat {
	s, _ := load(dir) // [Check] reports a state that cannot be read
	for path := range s.Files {
		switch {
		case s.Runs["text"] != id || partOf(path) != "text":
		case strings.HasSuffix(path, string(Parquet)):
			return Parquet
		default:
			return JSONL
		}
	}
	return ""
}
