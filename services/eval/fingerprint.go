package eval

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"nuruk/infra/disk"
	"nuruk/schemas/artifact"
)

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)

// A taskFiles is the files that local tasks may read.
type taskFiles struct {
	root    string
	runID   string
	files   map[string]artifact.Blob // by path from the root
	visited map[string]bool          // with links resolved
}

// fingerprint stands for a folder of local tasks: all that is in it,
// through links too, and the data that its tasks name elsewhere.
// A task that loads its data with its own code may read anything, so its fingerprint holds for one run alone.
func fingerprint(dir, runID string) (artifact.Key, error) {
	f := taskFiles{root: dir, runID: runID, files: map[string]artifact.Blob{}, visited: map[string]bool{}}
	if _, err := os.ReadDir(dir); err != nil {
		return "", err
	}
	err := f.add(dir)
	return artifact.KeyOf("tasks", f.files), err
}

// add takes a file, or a folder with all beneath it but hidden folders. What does not exist adds nothing.
func (f taskFiles) add(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil //nolint:nilerr // it is a broken link, or a value that is no path
	}
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return f.addFile(path)
	case !info.IsDir() || f.visited[target]:
		return nil
	}
	f.visited[target] = true
	entries, err := os.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		name := entries[i].Name()
		if skipped := entries[i].IsDir() && (strings.HasPrefix(name, ".") || name == "__pycache__"); !skipped {
			err = f.add(path + "/" + name)
		}
	}
	return err
}

func (f taskFiles) addFile(path string) error {
	name := strings.TrimPrefix(path, f.root+"/")
	if _, added := f.files[name]; added {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	namer := artifact.NewNamer()
	if _, err := io.Copy(namer, file); err != nil {
		return err
	}
	f.files[name] = namer.Blob()
	if extension := filepath.Ext(path); extension == ".yaml" || extension == ".yml" {
		return f.addNamedBy(path)
	}
	return nil
}

// addNamedBy takes what a task's configuration includes, and the data that it names.
func (f taskFiles) addNamedBy(config string) error {
	target, _ := filepath.EvalSymlinks(config)
	if f.visited[target] {
		return nil
	}
	f.visited[target] = true
	text, err := os.ReadFile(config)
	if err != nil {
		return err
	}
	var root yaml.Node
	_ = yaml.Unmarshal(text, &root) // lm-eval reports a file that is not valid
	if valuesOf(&root, "custom_dataset", false) != nil {
		f.files[""] = artifact.BlobOf([]byte(f.runID))
	}
	var problems []error
	for _, included := range valuesOf(&root, "include", false) {
		if path := from(filepath.Dir(config), included); disk.Exists(path) {
			problems = append(problems, f.addNamedBy(path), f.add(path))
		}
	}
	for _, pattern := range slices.Concat(valuesOf(&root, "dataset_path", false), valuesOf(&root, "dataset_kwargs", false)) {
		paths, _ := doublestar.FilepathGlob(from(globEscaper.Replace(f.root), pattern)) // what is no pattern matches nothing
		for _, path := range append(paths, from(f.root, pattern)) {
			problems = append(problems, f.add(path))
		}
	}
	return errors.Join(problems...)
}

// from returns a path as a program in a folder would take it.
func from(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// valuesOf returns the texts anywhere beneath a key. within says that the node is beneath it.
func valuesOf(node *yaml.Node, key string, within bool) (values []string) {
	if scalar := cmp.Or(node.Alias, node); within && scalar.Kind == yaml.ScalarNode && scalar.Value != "" {
		return []string{scalar.Value}
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			values = append(values, valuesOf(child, key, within)...)
		} else if i%2 == 1 {
			values = append(values, valuesOf(child, key, within || node.Content[i-1].Value == key)...)
		}
	}
	return values
}
