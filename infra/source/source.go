// Package source lists and opens users' files, on local disks and in S3.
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

// ErrNoFile means that a path matches nothing.
var ErrNoFile = errors.New("no file")

// ErrChanged means that a file is no longer the version that was listed.
var ErrChanged = errors.New("has changed since the run started; run the recipe again to read the new version")

// A Reader is an open file.
type Reader interface {
	io.Reader
	io.ReaderAt
	io.Closer
}

// IsURL reports whether a path from a recipe names something remote.
func IsURL(path string) bool { return strings.Contains(path, "://") }

// List returns the files that a path names, sorted by name. The path is a file,
// a folder, which is read with all beneath it, or a glob, in which ** crosses
// folders. A local one must be absolute. No match is an error.
func List(ctx context.Context, path string) (files []run.File, err error) {
	switch {
	case strings.HasPrefix(path, "s3://"):
		files, err = listS3(ctx, path)
	case IsURL(path):
		return nil, errors.New("only local paths and s3:// URLs are supported")
	default:
		files, err = listLocal(path)
	}
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fmt.Errorf("%w at %s", ErrNoFile, path)
	}
	slices.SortFunc(files, func(a, b run.File) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(files), nil
}

// andBeneath widens a glob to all that is in the folders which it matches.
func andBeneath(pattern string) string {
	if strings.HasSuffix(pattern, "**") {
		return pattern
	}
	return "{" + pattern + "," + pattern + "/**}"
}

// Open opens the listed version of a file.
func Open(ctx context.Context, file run.File) (Reader, error) {
	if IsURL(file.URL) {
		return openS3(ctx, file)
	}
	return openLocal(file)
}

// ReadAll returns the contents of a small file.
func ReadAll(ctx context.Context, file run.File) ([]byte, error) {
	reader, err := Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}
