// Package format reads the records of a corpus file. It tells the layers of
// compression and archives, the encoding and the format from the content, and
// uses the name only where the content leaves a choice. Every reader streams.
package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/run"
)

// Limits, all well above what real corpora bring.
const (
	MaxRecord = 64 << 20 // bytes in a document or record
	MaxLayers = 8        // compressions and archives inside each other
	// maxExpansion is the most bytes that one byte of a file may decompress to,
	// over all its layers, once it has given MaxRecord.
	maxExpansion = 500

	headSize = 1 << 20 // what detection sees of a stream
)

var errTooLarge = limitError{fmt.Errorf("a record is larger than the limit of %d MiB", MaxRecord>>20)}

// A File is what to read.
type File struct {
	Name    string
	Size    int64
	Content io.ReaderAt
	// Slice limits the reading to the records that start in a range of bytes.
	// A file whose form does not allow that is read whole by its first slice.
	Slice run.Slice
}

// A Record is a document as the file has it, or the reason that there is none.
type Record struct {
	Source string // the file's name, then that of each member, joined by "/"
	Number int64  // the line, row or element, from 1
	Offset int64  // where Number counts from, in a slice of a JSONL file

	ID     string
	Text   string
	Fields map[string]jsontext.Value // those asked for that it has

	Err     error  // why the record cannot be read; the rest of the file can
	Raw     []byte // with Err
	BadPage bool   // with Err: the fault is a web server's, and says nothing of the file
	Skipped string // what it is instead, if it is not data
}

// A Form describes one stream of records.
type Form struct {
	Source    string   `json:"source"`
	Layers    []string `json:"layers"` // outermost first
	Format    string   `json:"format"`
	Encoding  string   `json:"encoding,omitzero"`
	Shape     string   `json:"shape,omitzero"` // a known corpus's
	Documents string   `json:"documents,omitzero"`
	Text      string   `json:"text,omitzero"`
	Fields    []string `json:"fields,omitzero"`
	// Notice is there if the user may have meant it to be read in another way.
	Notice string `json:"notice,omitzero"`
}

// Options says what to take from a file.
type Options struct {
	run.Reading
	// Sample says that only the first records are wanted, and need not be complete.
	Sample bool
	// Found, if set, is told of each stream before its records.
	Found func(Form)
}

// An Error is a fault in a file or in a member of it.
type Error struct {
	Source string
	Err    error
}

func (e *Error) Error() string { return e.Source + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Read calls emit with each record, until emit returns an error. A file that is
// cut off or corrupt is an [*Error], never a shorter list.
func Read(file File, options Options, emit func(Record) error) error {
	r := &reader{Options: options, emit: emit, file: &counter{ReaderAt: file.Content}, size: file.Size}
	if err := r.want.parse(options.Reading); err != nil {
		return err
	}
	return r.read(stream{source: file.Name, name: file.Name, slice: file.Slice}.on(io.NewSectionReader(r.file, 0, file.Size)))
}

// A reader is the state of one call of Read.
type reader struct {
	Options
	want  wanted
	emit  func(Record) error
	lines lineParser

	file     *counter
	size     int64
	expanded int64
}

// read reads a file or a member, and names it in an error.
func (r *reader) read(s stream) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the Parquet and Arrow libraries trust their input
			err = corrupt(asError(cause))
		}
		if _, named := errors.AsType[*Error](err); err != nil && !named {
			err = &Error{s.source, err}
		}
	}()
	return r.unwrap(s)
}

func (r *reader) found(s stream, form Form) {
	if r.Found != nil {
		form.Source, form.Layers, form.Encoding = s.source, s.layers, s.encoding
		r.Found(form)
	}
}

// record passes on a record of a stream.
func (r *reader) record(s stream, number int64, record Record) error {
	record.Source, record.Number = s.source, number
	return r.emit(record)
}

func (r *reader) skip(source, what string) error {
	return r.emit(Record{Source: source, Skipped: what})
}

// A limitError means that a file exceeds a limit, as opposed to being damaged.
type limitError struct{ error }

func corrupt(err error) error {
	if limit, ok := errors.AsType[limitError](err); ok {
		return limit
	}
	return fmt.Errorf("the file is cut off or corrupt: %w", err)
}

func asError(cause any) error {
	if err, ok := cause.(error); ok {
		return err
	}
	return fmt.Errorf("%v", cause)
}
