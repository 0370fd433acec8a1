package source

import (
	"errors"
	"io"
	"sync/atomic"
)

// Watched is a reader that remembers its first read error.
// That distinguishes a network or disk fault, which may be temporary,
// from the corruption that a parser reports after one.
type Watched struct {
	Reader
	err  atomic.Pointer[error]
	read atomic.Int64
}

// ReadAt implements [io.ReaderAt].
func (w *Watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.Reader.ReadAt(p, offset)
	w.read.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		w.err.CompareAndSwap(nil, &err)
	}
	return n, err
}

// BytesRead counts a byte as often as it was read.
func (w *Watched) BytesRead() int64 { return w.read.Load() }

// Err returns the first failure, if any.
func (w *Watched) Err() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}
