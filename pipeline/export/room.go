package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"nuruk/schemas/run"
)

var (
	pairFile  = regexp.MustCompile(`^\d+\.(bin|idx)$`)
	textFile  = regexp.MustCompile(`^\d+\.(jsonl\.zst|parquet)$`)
	modelFile = regexp.MustCompile(`^((generation_)?config\.json|model.*\.safetensors.*|tokenizer.*\.json|special_tokens_map\.json)$`)
)

// checkRoomFor looks wherever a run of a spec may write. How many files it will have is not known yet.
func (o *Out) checkRoomFor(spec *run.Spec) error {
	paths := []string{summaryFile, CardFile, "dataset/blend.txt"}
	existing := func(folder string, names *regexp.Regexp) {
		entries, _ := os.ReadDir(filepath.Join(o.Dir, folder)) // there may be no such folder
		for _, entry := range entries {
			if names.MatchString(entry.Name()) {
				paths = append(paths, folder+"/"+entry.Name())
			}
		}
	}
	for _, corpus := range spec.Corpora {
		paths = append(paths, droppedPath(corpus.Name), removedPath(corpus.Name), "dataset/"+Prefix(corpus.Name, false, 0)+".bin")
		existing("dataset/"+corpus.Name, pairFile)
		existing("dataset/"+corpus.Name+"/validation", pairFile)
		if o.text != "" {
			existing("text/"+corpus.Name, textFile)
		}
	}
	if spec.Train != nil {
		paths = append(paths, "model/config.json")
		existing("model", modelFile)
	}
	for _, path := range paths {
		if err := o.checkRoom(path); err != nil {
			return err
		}
	}
	return nil
}

// checkRoom returns nil if a path is free, or has a file as nuruk left it.
// A .bin or .idx file of nuruk's that has changed is taken for damaged, since no one edits those.
func (o *Out) checkRoom(path string) error {
	full := filepath.Join(o.Dir, path)
	info, err := os.Lstat(full)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; move what is in the way, or choose another folder", err)
	}
	was, listed := o.state.Files[path]
	switch {
	case !listed || !info.Mode().IsRegular():
		return notOurs(o.Dir, path)
	case was == stamp{}, pairFile.MatchString(info.Name()):
		return nil
	case info.Size() == was.Size && info.ModTime().UnixNano() == was.Modified:
		return nil
	}
	if sum, err := checksum(full); sum == was.CRC32 || err != nil {
		return err
	}
	return fmt.Errorf("%s has been changed since nuruk wrote it; move or remove it, or choose another folder", full)
}

func notOurs(dir, path string) error {
	return fmt.Errorf("%s exists, and nuruk did not write it; move it, or choose another folder", filepath.Join(dir, path))
}
