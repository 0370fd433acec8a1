package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// readArrow reads both forms of Arrow IPC: the stream, and the file with a footer.
func (r *reader) readArrow(s stream) error {
	limits := []ipc.Option{ipc.WithMetadataSizeLimit(MaxRecord), ipc.WithBodySizeLimit(2 << 30)}
	if bytes.HasPrefix(s.head, []byte("ARROW1")) {
		content, release, err := s.seekable()
		if err != nil {
			return err
		}
		defer release()
		file, err := ipc.NewFileReader(content, limits...)
		if err != nil {
			return corrupt(err)
		}
		defer file.Close()
		return r.readBatches(s, file.Schema(), file.Read)
	}

	// The library takes a cut between two batches for the end. The real end is
	// a marker, after which it reads no further.
	ranOut := false
	batches, err := ipc.NewReader(readFunc(func(p []byte) (int, error) {
		n, err := s.Read(p)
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

func (r *reader) readBatches(s stream, schema *arrow.Schema, next func() (arrow.RecordBatch, error)) error {
	t, err := r.newTable(s, "arrow", arrowColumns(nil, schema.Fields()))
	if err != nil {
		return err
	}
	var number int64
	for {
		batch, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return corrupt(err)
		}
		arrays := arrowLeaves(batch.Columns())
		for row := range int(batch.NumRows()) {
			number++
			if err := r.record(s, number, r.row(t, func(column int) any { return arrowCell(arrays[column], row) })); err != nil {
				return err
			}
		}
	}
}

func arrowColumns(parents []string, fields []arrow.Field) (columns []column) {
	for _, field := range fields {
		names, kind := append(slices.Clone(parents), field.Name), field.Type
		if dictionary, ok := kind.(*arrow.DictionaryType); ok {
			kind = dictionary.ValueType
		}
		if inner, ok := field.Type.(*arrow.StructType); ok {
			columns = append(columns, arrowColumns(names, inner.Fields())...)
		} else {
			columns = append(columns, column{namedPath(names...), slices.Contains([]arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW}, kind.ID())})
		}
	}
	return columns
}

// arrowLeaves returns the arrays in the order of arrowColumns.
func arrowLeaves(arrays []arrow.Array) (leaves []arrow.Array) {
	for _, a := range arrays {
		inner, ok := a.(*array.Struct)
		if !ok {
			leaves = append(leaves, a)
			continue
		}
		for i := range inner.NumField() {
			leaves = append(leaves, arrowLeaves([]arrow.Array{inner.Field(i)})...)
		}
	}
	return leaves
}

func arrowCell(values arrow.Array, row int) any {
	cell := values.GetOneForMarshal(row)
	if text, ok := cell.(string); ok {
		return strings.Clone(text) // it points into the batch
	}
	return cell
}
