package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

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
			end = from + cr + 1
			if end == len(data) && !atEOF {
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
