package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"nuruk/schemas/artifact"
)

// ErrCorrupt means that a record cannot be parsed, or that a blob is missing or
// is not what its name says. A bad blob is removed on reading, so the next
// stage or run that needs it has it built again.
var ErrCorrupt = errors.New("is missing or corrupt; run the recipe again to rebuild it")

func blobPath(blob artifact.Blob) string { return fmt.Sprintf("blobs/%.2s/%[1]s", blob.BLAKE3) }

// Put stores data as a blob.
func (s *Store) Put(ctx context.Context, data []byte) (artifact.Blob, error) {
	blob := artifact.BlobOf(data)
	return blob, s.put(ctx, blobPath(blob), data, putOptions())
}

// PutFile stores a local file as a blob, without holding it in memory.
func (s *Store) PutFile(ctx context.Context, path string) (artifact.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return artifact.Blob{}, err
	}
	defer file.Close()
	namer := artifact.NewNamer()
	if _, err := io.Copy(namer, file); err != nil {
		return artifact.Blob{}, err
	}
	blob := namer.Blob()
	err = s.patiently(ctx, func() error {
		content := io.NewSectionReader(file, 0, blob.Size)
		_, err := s.client.PutObject(ctx, s.bucket, s.prefix+blobPath(blob), content, blob.Size, putOptions())
		return err
	})
	if err != nil {
		return blob, fmt.Errorf("store %s: %w", path, err)
	}
	return blob, nil
}

// Get returns a blob's bytes, checked against its name.
func (s *Store) Get(ctx context.Context, blob artifact.Blob) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, blob.Size+bytes.MinRead))
	err := s.check(ctx, blob, func(body io.Reader) error {
		_, err := data.ReadFrom(body)
		return err
	})
	return data.Bytes(), err
}

// Copy writes a blob to w. What it wrote can be trusted only if it returns nil.
func (s *Store) Copy(ctx context.Context, w io.Writer, blob artifact.Blob) error {
	return s.check(ctx, blob, func(body io.Reader) error {
		_, err := io.CopyBuffer(struct{ io.Writer }{w}, body,
			make([]byte, min(blob.Size+1, 256<<10))) // w's own ReadFrom may have a smaller buffer
		return err
	})
}

// GetRange returns some of a blob's bytes, checked against their CRC-32.
func (s *Store) GetRange(ctx context.Context, blob artifact.Blob, from, to int64, crc uint32) ([]byte, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(from, to-1); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, to-from+bytes.MinRead))
	_, err := s.readWith(ctx, blobPath(blob), options, func(body io.Reader) error {
		_, err := data.ReadFrom(body)
		return err
	})
	if err == nil && (int64(data.Len()) != to-from || crc32.ChecksumIEEE(data.Bytes()) != crc) {
		err = cmp.Or(s.Copy(ctx, io.Discard, blob), fmt.Errorf("part of %s was damaged on its way", blobPath(blob)))
	}
	return data.Bytes(), err
}

// Stream returns the bytes of some blobs, end to end. They can be trusted only once it has given [io.EOF].
func (s *Store) Stream(ctx context.Context, blobs ...artifact.Blob) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		var err error
		for i := 0; i < len(blobs) && err == nil; i++ {
			err = s.Copy(ctx, writer, blobs[i])
		}
		writer.CloseWithError(err)
	}()
	return reader
}

// check verifies the hash of the bytes that take reads. take must read all of them.
func (s *Store) check(ctx context.Context, blob artifact.Blob, take func(io.Reader) error) error {
	key, namer := blobPath(blob), artifact.NewNamer()
	found, err := s.read(ctx, key, func(body io.Reader) error { return take(io.TeeReader(body, namer)) })
	if err != nil || found && namer.Blob() == blob {
		return err
	} else if found {
		err = s.remove(ctx, key)
	}
	return errors.Join(fmt.Errorf("%s %w", key, ErrCorrupt), err)
}

// Has reports whether all the blobs exist with the right sizes. Zero blobs always count as existing.
func (s *Store) Has(ctx context.Context, blobs ...artifact.Blob) (bool, error) {
	looks, looking := errgroup.WithContext(ctx)
	looks.SetLimit(AtOnce)
	seen := map[artifact.Blob]bool{{}: true}
	for _, blob := range blobs {
		if seen[blob] || looking.Err() != nil {
			continue
		}
		seen[blob] = true
		looks.Go(func() error {
			object, err := s.stat(looking, blobPath(blob))
			if err == nil && (object == nil || object.Size != blob.Size) {
				return ErrCorrupt
			}
			return err
		})
	}
	err := cmp.Or(looks.Wait(), ctx.Err())
	if errors.Is(err, ErrCorrupt) {
		return false, nil
	}
	return err == nil, err
}

// UnlessCorrupt returns nil for [ErrCorrupt], and any other error as it is.
// It is for callers that can do without damaged data.
func UnlessCorrupt(err error) error {
	if errors.Is(err, ErrCorrupt) {
		return nil
	}
	return err
}
