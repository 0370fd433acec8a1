// Package source lists and opens users' files: on local disks, in S3, on web
// servers and on the Hugging Face hub.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"nuruk/schemas/run"
)

var (
	// ErrNoFile means that a path matches nothing.
	ErrNoFile = errors.New("no file")
	// ErrChanged means that a file is no longer the version that was listed.
	ErrChanged = errors.New("has changed since the run started; run the recipe again to read the new version")
)

// A Reader is an open file.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// IsURL reports whether a path from a recipe names something remote.
func IsURL(path string) bool { return strings.Contains(path, "://") }

// List returns the files that a path names, sorted by name. The path is a file,
// a folder, which is read with all beneath it, or a glob, in which ** crosses
// folders. A local one must be absolute. No match is an error.
//
// If root is not empty, nothing outside it is looked at, now or on opening.
func List(ctx context.Context, path, root string) (files []run.File, err error) {
	if root != "" && !Within(path, root) {
		return nil, fmt.Errorf("%s is outside %s", run.Redact(path), root)
	}
	switch scheme, _, _ := strings.Cut(path, "://"); {
	case !IsURL(path):
		files, err = listLocal(path, root)
	case scheme == "s3":
		files, err = listS3(ctx, path)
	case scheme == "hf":
		files, err = listHub(ctx, path)
	case scheme == "http" || scheme == "https":
		files, err = listWeb(ctx, path, root)
	default:
		return nil, fmt.Errorf("%s:// is not supported; use a local path, s3://, https:// or hf://datasets/", scheme)
	}
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fmt.Errorf("%w at %s", ErrNoFile, run.Redact(path))
	}
	slices.SortFunc(files, func(a, b run.File) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b run.File) bool { return a.URL == b.URL }), nil
}

// Open opens the listed version of a file. A remote read that breaks is taken
// up again where it stopped.
func Open(ctx context.Context, file run.File) (Reader, error) {
	switch scheme, _, _ := strings.Cut(file.URL, "://"); {
	case len(file.Parts) > 0:
		return openParts(ctx, file.Parts)
	case !IsURL(file.URL):
		return openLocal(file)
	case scheme == "s3":
		return openS3(ctx, file)
	case scheme == "hf":
		return openHub(ctx, file)
	}
	return openWeb(ctx, file)
}

// ReadAll returns the contents of a small file.
func ReadAll(ctx context.Context, file run.File) ([]byte, error) {
	reader, err := Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(io.NewSectionReader(reader, 0, file.Size))
}
