package sources

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"nuruk/infra/source"
	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// A digest is the hash of a file's bytes. It is a string, so that garbage collection does not take it for a blob.
type digest string

func (digest) Blobs() []artifact.Blob { return nil }

// Remember stores the hash of a local file, unless it is there.
// With it, [Same] can tell a file that was only touched or moved.
func Remember(ctx context.Context, s *store.Store, file run.File) error {
	if source.IsURL(file.URL) {
		return nil
	}
	_, err := digestOf(ctx, s, file)
	return err
}

func digestOf(ctx context.Context, s *store.Store, file run.File) (digest, error) {
	file.Slice = run.Slice{}
	sum, _, err := store.Once(ctx, s, keys.Digest(file), func() (digest, error) {
		opened, err := source.Open(ctx, file)
		if err != nil {
			return "", err
		}
		defer opened.Close()
		namer, content := artifact.NewNamer(), io.NewSectionReader(opened, 0, file.Size)
		for err == nil {
			_, err = io.CopyN(namer, content, 64<<20)
			err = cmp.Or(ctx.Err(), err)
		}
		if !errors.Is(err, io.EOF) {
			return "", err
		}
		return digest(namer.Blob().BLAKE3), nil
	})
	return sum, err
}

// Same reports whether a file is known to have the bytes of one that was listed at an earlier time.
func Same(ctx context.Context, s *store.Store, was run.File, listed time.Time, is run.File) (bool, error) {
	was.Slice = run.Slice{}
	if was.Size != is.Size {
		return false, nil
	} else if untouched(was, listed, is) {
		return true, nil
	}
	known, err := store.Find[digest](ctx, s, keys.Digest(was))
	if known == nil {
		return false, err
	}
	now, err := digestOf(ctx, s, is)
	return now == *known, err
}

func untouched(was run.File, listed time.Time, is run.File) bool {
	if strings.HasPrefix(was.URL, "http") {
		was.URL = source.Unsigned(was.URL)
	}
	sameInode := was.Inode == is.Inode
	if was.Inode == (run.Inode{}) { // format 1 has none
		sameInode = is.Inode.Changed < listed.UnixNano()
	}
	samePart := func(was, is run.File) bool { return untouched(was, listed, is) }
	return was.URL == is.URL && was.Size == is.Size && was.Version == is.Version && sameInode &&
		slices.EqualFunc(was.Parts, is.Parts, samePart)
}
