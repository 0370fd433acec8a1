package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// readArrow reads both forms of Arrow IPC: the stream, and the file with a footer.
func (r *reader) readArrow(s stream) error {
	limits := []ipc.Option{
		ipc.WithMetadataSizeLimit(MaxRecord),
		ipc.WithBodySizeLimit(mostBatch),
		ipc.WithAllocator(boundedAllocator{reader: r}),
	}
	if bytes.HasPrefix(s.head, []byte("ARROW1")) {
		content, release, err := s.seekable()
		if err != nil {
			return err
		}
		defer release()
		if err := checkArrowFile(content); err != nil {
			return corrupt(err)
		}
		file, err := ipc.NewFileReader(content, limits...)
		if err != nil {
			return corrupt(err)
		}
		defer file.Close()
		return r.readBatches(s, file.Schema(), file.Read)
	}

	// The library takes a cut between two batches for the end. The real end is
	// a marker, after which it reads no further.
	ranOut, checked := false, checkedStream(s)
	batches, err := ipc.NewReader(readFunc(func(p []byte) (int, error) {
		n, err := checked.Read(p)
		ranOut = n == 0 && err != nil
		return n, err
	}), limits...)
	if err != nil {
		return corrupt(err)
	}
	defer batches.Release()
	if err := r.readBatches(s, batches.Schema(), batches.Read); err != nil {
		return err
	} else if ranOut {
		return corrupt(errors.New("the Arrow stream lacks its end marker"))
	}
	return s.drain()
}

// mostBatch bounds the bytes of a batch, and of each buffer that is decompressed.
const mostBatch = 2 << 30

// A boundedAllocator refuses the sizes that a file claims for its buffers, if they are past the limits.
// It has no way to fail but a panic, which the library and [reader.read] recover.
type boundedAllocator struct{ reader *reader }

func (a boundedAllocator) check(size int) {
	if err := a.reader.mayHold(int64(size)); err != nil {
		panic(err)
	} else if size > mostBatch {
		panic(limitError{errors.New("a batch is larger than the limit of 2 GiB")})
	}
}

func (a boundedAllocator) Allocate(size int) []byte {
	a.check(size)
	return memory.DefaultAllocator.Allocate(size)
}

func (a boundedAllocator) Reallocate(size int, old []byte) []byte {
	a.check(size)
	return memory.DefaultAllocator.Reallocate(size, old)
}

func (a boundedAllocator) Free([]byte) {}

func (r *reader) readBatches(s stream, schema *arrow.Schema, next func() (arrow.RecordBatch, error)) error {
	var t *table
	var number int64
	for {
		batch, err := next()
		switch {
		case errors.Is(err, io.EOF) && t == nil:
			_, err := r.newTable(s, "arrow",
				arrowColumns(nil, array.MakeArrayOfNull(memory.DefaultAllocator, arrow.StructOf(schema.Fields()...), 0)))
			return err
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return corrupt(err)
		}
		rows := array.RecordToStructArray(batch)
		if t == nil { // the first batch tells the columns' sizes
			if t, err = r.newTable(s, "arrow", arrowColumns(nil, rows)); err != nil {
				return err
			}
		}
		if err := r.readBatch(s, t, rows, number); err != nil {
			return err
		}
		number += batch.NumRows()
	}
}

func (r *reader) readBatch(s stream, t *table, rows *array.Struct, before int64) error {
	used := make([]bool, len(t.columns))
	for _, i := range r.used(t) {
		used[i] = true
	}
	fields := usedFields(rows, used, new(int))
	for i := range rows.Len() {
		number, cells := before+int64(i)+1, make([]any, len(t.columns))
		row, err := fields.read(i, cells, &rowMeter{reader: r})
		switch {
		case err != nil:
			return fmt.Errorf("row %d: %w", number, err)
		case t.nested != nil:
			err = r.nestedRow(s, number, *t.nested, row)
		default:
			err = r.record(s, number, r.row(t, func(column int) any { return cells[column] }))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
