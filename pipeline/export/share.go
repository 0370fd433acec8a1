package export

import (
	"os"
	"path/filepath"

	"nuruk/schemas/artifact"
)

// A content stands for a file's bytes. A .bin file and its .idx have one key.
type content struct {
	key       artifact.Key
	extension string
}

// A written is a file that is as a [Sync] left it.
type written struct {
	path string
	stamp
}

// LinkFromSiblings gives a folder hard links to those of its files that the folders beside it have already,
// so that a [Sync] neither copies nor stores them again. What cannot be linked is left to the Sync.
//
// A file that the folder has had before is not linked, since it may have been removed for being damaged.
func LinkFromSiblings(dir string, files []File) error {
	s, err := load(dir)
	if err != nil {
		return err
	}
	siblings := writtenIn(filepath.Dir(dir))
	for _, file := range files {
		source, found := siblings[content{file.Key, filepath.Ext(file.Path)}]
		if _, listed := s.Files[file.Path]; listed || !found || !filepath.IsLocal(file.Path) {
			continue
		}
		path := filepath.Join(dir, file.Path)
		if os.MkdirAll(filepath.Dir(path), 0o755) == nil && os.Link(source.path, path) == nil {
			s.Files[file.Path] = source.stamp
		}
	}
	return s.save(dir)
}

// writtenIn returns the untouched files of the folders in parent. It passes over a folder that cannot be read.
func writtenIn(parent string) map[content]written {
	found := map[content]written{}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		s, _ := load(dir)
		for path, was := range s.Files {
			if was.Key != "" && was == stampOf(dir, File{Path: path, Key: was.Key}, was.CRC32) {
				found[content{was.Key, filepath.Ext(path)}] = written{filepath.Join(dir, path), was}
			}
		}
	}
	return found
}
