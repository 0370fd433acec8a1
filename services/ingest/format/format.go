// Package format reads the records of a corpus file, whose form it tells from
// the content. Every reader streams.
package format

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// MaxRecord is the size of the largest record that is read.
const MaxRecord = 64 << 20

// A File is what to read.
type File struct {
	Name    string
	Size    int64
	Content interface {
		io.Reader
		io.ReaderAt
	}
}

// A Record is a document as the file has it, or the reason that there is none.
type Record struct {
	Number int64 // the line or row, from 1
	ID     string
	Text   string

	Err error // why the record cannot be read; the rest of the file can
	Raw []byte
}

// Read calls emit with each record, taking its text from the named field, until
// emit returns an error. A file that is cut off or corrupt is an error.
func Read(file File, textField string, emit func(Record) error) error {
	stream := bufio.NewReaderSize(file.Content, 1<<20)
	head, _ := stream.Peek(4)
	switch {
	case bytes.HasPrefix(head, []byte("PAR1")):
		return readParquet(file, textField, emit)
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		plain, err := gzip.NewReader(stream)
		if err != nil {
			return corrupt(err)
		}
		return readJSONL(plain, textField, emit)
	case bytes.HasPrefix(head, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		plain, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2<<30))
		if err != nil {
			return err
		}
		defer plain.Close()
		return readJSONL(plain, textField, emit)
	}
	return readJSONL(stream, textField, emit)
}

func corrupt(err error) error { return fmt.Errorf("the file is cut off or corrupt: %w", err) }
