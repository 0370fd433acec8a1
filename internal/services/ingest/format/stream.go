package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"nuruk/internal/infra/disk"
	"nuruk/internal/schemas/run"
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

// expanding holds a decompressor to maxExpansion.
func (r *reader) expanding(decompressed io.Reader) io.Reader {
	return readFunc(func(p []byte) (int, error) {
		n, err := decompressed.Read(p)
		r.expanded += int64(n)
		if r.expanded > MaxRecord && r.expanded/maxExpansion > min(r.file.read.Load(), r.size) {
			return 0, limitError{fmt.Errorf("it decompresses to more than %d times its size; if that is right, unpack it first", maxExpansion)}
		}
		return n, err
	})
}

// A scanner yields the tokens of a split function, each of up to MaxRecord
// bytes. Unlike a bare bufio.Scanner, it never takes a failed read for the end.
type scanner struct {
	*bufio.Scanner
	failed error
}

func newScanner(s io.Reader, split bufio.SplitFunc) *scanner {
	sc := new(scanner)
	sc.Scanner = bufio.NewScanner(readFunc(func(p []byte) (n int, err error) {
		// Filling the buffer keeps a long record from being scanned again for every short read.
		for n < len(p) && err == nil {
			var more int
			more, err = s.Read(p[n:])
			n += more
		}
		if err != nil && err != io.EOF {
			sc.failed = err
		}
		return n, err
	}))
	sc.Buffer(make([]byte, 64<<10), MaxRecord)
	sc.Split(func(data []byte, atEOF bool) (int, []byte, error) { return split(data, atEOF && sc.failed == nil) })
	return sc
}

// finish returns what stopped the scanner after that many lines or rows.
func (sc *scanner) finish(unit string, done int64) error {
	switch err := sc.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s %d: %w", unit, done+1, errTooLarge)
	case err != nil:
		return corrupt(fmt.Errorf("after %s %d: %w", unit, done, err))
	}
	return nil
}

// splitLines yields each line with its ending, which is LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	// A file with only CR must not be searched to the buffer's end for every line.
	for from := 0; from < len(data); from += 4096 {
		window := data[from:min(from+4096, len(data))]
		if lf := bytes.IndexByte(window, '\n'); lf >= 0 {
			window = window[:lf+1]
		}
		end := from + len(window)
		if cr := bytes.IndexByte(window, '\r'); cr >= 0 {
			if end = from + cr + 1; end == len(data) && !atEOF {
				return 0, nil, nil
			} else if end < len(data) && data[end] == '\n' {
				end++
			}
		}
		if last := data[end-1]; last == '\n' || last == '\r' {
			return end, data[:end], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
