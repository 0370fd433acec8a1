// Package sources keeps what the store knows of users' files: copies for workers that cannot see them, and hashes.
package sources

import (
	"cmp"
	"context"
	"io"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"nuruk/infra/source"
	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

const (
	// chunkSize is that of a copy's blobs. Each is checked by itself, so a worker can read any part.
	chunkSize = 8 << 20
	// heldChunks are kept in memory, since a columnar file is read at several places.
	heldChunks = 4
)

// UploadCorpus copies a corpus's files to the store, and notes the copies in it.
func UploadCorpus(ctx context.Context, s *store.Store, corpus *run.Corpus) error {
	var mu sync.Mutex
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(store.AtOnce)
	corpus.Copies = map[string]run.Copy{}
	for _, file := range corpus.WholeFiles() {
		uploads.Go(func() error {
			chunks, err := Upload(ctx, s, file)
			mu.Lock()
			defer mu.Unlock()
			corpus.Copies[file.URL] = chunks
			return err
		})
	}
	return uploads.Wait()
}

// Upload copies a file to the store, unless that version of it is there.
func Upload(ctx context.Context, s *store.Store, file run.File) (run.Copy, error) {
	file.Slice = run.Slice{}
	chunks, _, err := store.Once(ctx, s, keys.Copy(file), func() (chunks run.Copy, err error) {
		opened, err := source.Open(ctx, file)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		content, buffer := io.NewSectionReader(opened, 0, file.Size), make([]byte, min(chunkSize, file.Size))
		for left := file.Size; left > 0; left -= chunkSize {
			data := buffer[:min(left, chunkSize)]
			_, readErr := io.ReadFull(content, data)
			chunk, err := s.Put(ctx, data)
			if err = cmp.Or(readErr, err); err != nil {
				return nil, err
			}
			chunks = append(chunks, chunk)
		}
		return chunks, nil
	})
	return chunks, err
}

// OpenCopy opens a file that [UploadCorpus] stored.
func OpenCopy(ctx context.Context, s *store.Store, chunks run.Copy) source.Reader {
	held, _ := lru.New[artifact.Blob, []byte](heldChunks)
	return copyReader{chunks, func(chunk artifact.Blob) (data []byte, err error) {
		data, ok := held.Get(chunk)
		if !ok {
			if data, err = s.Get(ctx, chunk); err == nil {
				held.Add(chunk, data)
			}
		}
		return data, err
	}}
}

type copyReader struct {
	chunks run.Copy
	get    func(artifact.Blob) ([]byte, error)
}

func (r copyReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		i, within := int(at/chunkSize), at%chunkSize
		if i >= len(r.chunks) || within >= r.chunks[i].Size {
			return n, io.EOF
		}
		data, err := r.get(r.chunks[i])
		if err != nil {
			return n, err
		}
		n += copy(p[n:], data[within:])
	}
	return n, nil
}

func (copyReader) Close() error { return nil }
