package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/minio/minio-go/v7"

	"nuruk/schemas/artifact"
)

// ErrCorrupt means that a record cannot be parsed, or that a blob is missing or
// is not what its name says. A bad blob is removed on reading, so the next run
// that needs it builds it again.
var ErrCorrupt = errors.New("is missing or corrupt; run the recipe again to rebuild it")

func blobKey(blob artifact.Blob) string { return fmt.Sprintf("blobs/%.2s/%[1]s", blob.SHA256) }

// Put stores data as a blob.
func (s *Store) Put(ctx context.Context, data []byte) (artifact.Blob, error) {
	blob := artifact.BlobOf(data)
	return blob, s.put(ctx, blobKey(blob), data, putOptions())
}

// PutFile stores a local file as a blob, without holding it in memory.
func (s *Store) PutFile(ctx context.Context, path string) (artifact.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return artifact.Blob{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return artifact.Blob{}, err
	}
	blob := artifact.Blob{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: size}
	if _, err := s.client.PutObject(ctx, s.bucket, s.prefix+blobKey(blob), io.NewSectionReader(file, 0, size), size, putOptions()); err != nil {
		return blob, fmt.Errorf("store %s: %w", path, err)
	}
	return blob, nil
}

// Get returns a blob's bytes, checked against its name.
func (s *Store) Get(ctx context.Context, blob artifact.Blob) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, blob.Size))
	err := s.Copy(ctx, data, blob)
	return data.Bytes(), err
}

// Copy writes a blob to w. What it wrote can be trusted only if it returns nil.
func (s *Store) Copy(ctx context.Context, w io.Writer, blob artifact.Blob) error {
	key := blobKey(blob)
	object, err := s.client.GetObject(ctx, s.bucket, s.prefix+key, minio.GetObjectOptions{})
	if err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	defer object.Close()
	hash := sha256.New()
	_, err = io.CopyBuffer(io.MultiWriter(w, hash), object, make([]byte, min(blob.Size+1, 1<<20)))
	switch {
	case hasCode(err, minio.NoSuchKey):
		return fmt.Errorf("%s %w", key, ErrCorrupt)
	case err != nil:
		return fmt.Errorf("read %s: %w", key, err)
	case hex.EncodeToString(hash.Sum(nil)) != blob.SHA256:
		removed := s.client.RemoveObject(ctx, s.bucket, s.prefix+key, minio.RemoveObjectOptions{})
		return errors.Join(fmt.Errorf("%s %w", key, ErrCorrupt), removed)
	}
	return nil
}

// Has reports whether all the blobs exist at their sizes. Zero ones always do.
func (s *Store) Has(ctx context.Context, blobs ...artifact.Blob) (bool, error) {
	for _, blob := range blobs {
		if blob == (artifact.Blob{}) {
			continue
		}
		info, err := s.client.StatObject(ctx, s.bucket, s.prefix+blobKey(blob), minio.StatObjectOptions{})
		if hasCode(err, minio.NoSuchKey) || err == nil && info.Size != blob.Size {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("look for %s: %w", blobKey(blob), err)
		}
	}
	return true, nil
}
