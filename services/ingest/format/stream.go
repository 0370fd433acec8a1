package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"nuruk/infra/disk"
	"nuruk/schemas/run"
)

// A stream is a file, a member, or what one decompresses or decodes to.
type stream struct {
	io.Reader
	random *io.SectionReader // the same bytes, if they can be read in any order

	source   string
	name     string // less the extensions of its compressions
	layers   []string
	member   bool
	encoding string
	slice    run.Slice

	head  []byte // the first bytes, after peek
	whole bool   // head is all of it
}

func (s stream) on(content *io.SectionReader) stream {
	s.Reader, s.random = io.NewSectionReader(content, 0, content.Size()), content
	return s
}

// inside returns what a layer holds.
func (s stream) inside(layer string, content io.Reader) stream {
	s.Reader, s.random, s.layers = content, nil, append(slices.Clone(s.layers), layer)
	return s
}

func (s stream) memberOf(layer, name string) stream {
	s = s.inside(layer, nil)
	s.source, s.name, s.member = s.source+"/"+name, name, true
	return s
}

// peek fills head, and leaves the stream at its start.
func (s *stream) peek() error {
	var head bytes.Buffer
	if _, err := io.CopyN(&head, s.Reader, headSize); err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut
		return corrupt(err)
	}
	s.head, s.whole = head.Bytes(), head.Len() < headSize
	if s.whole {
		s.Reader = bytes.NewReader(s.head)
	} else {
		s.Reader = io.MultiReader(bytes.NewReader(s.head), s.Reader)
	}
	return nil
}

// drain reads to the end, which is where a decompressor checks its checksum.
func (s stream) drain() error {
	if _, err := io.Copy(io.Discard, s); err != nil {
		return corrupt(err)
	}
	return nil
}

// seekable returns the stream for reading in any order, from a copy on disk if need be.
func (s stream) seekable() (content *io.SectionReader, release func(), err error) {
	switch {
	case s.random != nil:
		return s.random, func() {}, nil
	case s.whole:
		return io.NewSectionReader(bytes.NewReader(s.head), 0, int64(len(s.head))), func() {}, nil
	}
	file, err := scratch()
	if err != nil {
		return nil, nil, err
	}
	content, err = spool(file, s)
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return content, func() { _ = file.Close() }, nil
}

// scratch returns a file that vanishes when it is closed. It is in the cache
// folder, since the temporary one may be in memory.
func scratch() (*os.File, error) {
	if err := os.MkdirAll(disk.Cache("scratch"), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(disk.Cache("scratch"), "")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// spool appends content to a file.
func spool(file *os.File, content io.Reader) (*io.SectionReader, error) {
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(file, content)
	if _, ours := errors.AsType[*os.PathError](err); err != nil && !ours {
		err = corrupt(err)
	}
	return io.NewSectionReader(file, start, size), err
}

// A counter counts the bytes read from the file itself.
type counter struct {
	io.ReaderAt
	read atomic.Int64
}

func (c *counter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	c.read.Add(int64(n))
	return n, err
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

var errExpansion = limitError{
	fmt.Errorf("it decompresses to more than %d times its size; if that is right, unpack it first", maxExpansion),
}

// expand counts bytes that the file has given, and fails once they exceed maxExpansion.
func (r *reader) expand(size int64) error {
	r.expanded += size
	if r.expanded > MaxRecord && r.expanded/maxExpansion > min(r.file.read.Load(), r.size) {
		return errExpansion
	}
	return nil
}

// mayHold refuses, before it is decompressed, a block that says it will exceed maxExpansion.
func (r *reader) mayHold(size int64) error {
	if size > MaxRecord && size/maxExpansion > r.size {
		return errExpansion
	}
	return nil
}

// expanding calls expand for a decompressor's output.
func (r *reader) expanding(decompressed io.Reader) io.Reader {
	return readFunc(func(p []byte) (int, error) {
		n, err := decompressed.Read(p)
		if limit := r.expand(int64(n)); limit != nil {
			return 0, limit
		}
		return n, err
	})
}
