package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"nuruk/infra/hub"
)

const (
	maxDownloads = 8         // open at once: a columnar file is read at several places
	maxSkip      = 512 << 10 // reading past this much is quicker than a new request
	tailSize     = 1 << 20   // holds the footer of most Parquet files
	stallLimit   = 2 * time.Minute
)

// remote reads a file through downloads that each go from an offset to the end.
// A read continues one that has come far enough, so reading in order takes one request.
type remote struct {
	name  string
	size  int64
	start func(offset int64) (*download, error)
	retry func(func() (int, error)) (int, error)

	mu        sync.Mutex
	downloads []*download
	tail      []byte // the end of the file, once a reader has looked for a footer
}

type download struct {
	body   io.ReadCloser
	offset int64
	cancel context.CancelFunc
}

// newRemote takes a function that opens the file at an offset.
// That function wraps errors which a retry cannot fix in backoff.Permanent.
func newRemote(ctx context.Context, name string, size int64, from func(context.Context, int64) (io.ReadCloser, error)) *remote {
	return &remote{
		name: name, size: size,
		start: func(offset int64) (*download, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer time.AfterFunc(stallLimit, cancel).Stop()
			body, err := from(ctx, offset)
			if err != nil {
				cancel()
			}
			return &download{body, offset, cancel}, err
		},
		retry: func(read func() (int, error)) (int, error) { return hub.Retry(ctx, 5, read) },
	}
}

// ReadAt fetches the whole tail when its last bytes are asked for, since a footer is read backwards in several steps.
func (r *remote) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if left := r.size - offset; r.tail == nil && offset > 0 && left > 0 && left <= 32 {
		tail := make([]byte, min(tailSize, r.size))
		if _, err := r.fetch(tail, r.size-int64(len(tail))); err != nil {
			return 0, err
		}
		r.tail = tail
	}
	if start := r.size - int64(len(r.tail)); offset >= start {
		return bytes.NewReader(r.tail).ReadAt(p, offset-start)
	}
	return r.fetch(p, offset)
}

func (r *remote) fetch(p []byte, offset int64) (done int, err error) {
	want := int(max(0, min(int64(len(p)), r.size-offset)))
	for done < want { // any progress renews the tries
		n, err := r.retry(func() (int, error) { return r.read(p[done:want], offset+int64(done)) })
		done += n
		if err != nil {
			return done, fmt.Errorf("download %s at byte %d: %w", r.name, offset+int64(done), err)
		}
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// read returns some bytes or an error.
func (r *remote) read(p []byte, offset int64) (n int, err error) {
	var d *download
	isNear := func(d *download) bool { return d.offset <= offset && offset-d.offset <= maxSkip }
	if i := slices.IndexFunc(r.downloads, isNear); i >= 0 {
		d = r.downloads[i]
		r.downloads = slices.Delete(r.downloads, i, i+1)
	} else if d, err = r.start(offset); err != nil {
		return 0, err
	}
	defer time.AfterFunc(stallLimit, d.cancel).Stop()
	if _, err = io.CopyN(io.Discard, d.body, offset-d.offset); err == nil {
		n, err = io.ReadAtLeast(d.body, p, 1)
	}
	if err != nil {
		d.close()
		return 0, fmt.Errorf("the connection broke (%s)", err.Error()) // not to be taken for the file's end
	}
	d.offset = offset + int64(n)
	r.downloads = append(r.downloads, d)
	if len(r.downloads) > maxDownloads {
		r.downloads[0].close()
		r.downloads = r.downloads[1:]
	}
	return n, nil
}

func (d *download) close() {
	d.cancel()
	_ = d.body.Close()
}

func (r *remote) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.downloads {
		d.close()
	}
	r.downloads = nil
	return nil
}
