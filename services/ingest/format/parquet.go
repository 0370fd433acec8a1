package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

func (r *reader) readParquet(s stream) error {
	content, release, err := s.seekable()
	if err != nil {
		return err
	}
	defer release()
	var trailer [8]byte // the library allocates whatever size this claims
	if _, err := content.ReadAt(trailer[:], content.Size()-8); err != nil || string(trailer[4:]) != "PAR1" ||
		int64(binary.LittleEndian.Uint32(trailer[:])) > content.Size() {
		return corrupt(errors.New("the Parquet footer is missing"))
	}
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
	if err != nil {
		return corrupt(err)
	}
	var columns []column
	var repeated []bool
	for _, names := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(names...)
		repeated = append(repeated, leaf.MaxRepetitionLevel > 0)
		columns = append(columns, column{namedPath(names...), leaf.MaxRepetitionLevel == 0 && leaf.Node.Type().Kind() == parquet.ByteArray})
	}
	t, err := r.newTable(s, "parquet", columns)
	if err != nil {
		return err
	}
	for _, i := range r.used(t) {
		if repeated[i] {
			return fmt.Errorf("the column %s is a list, which is not supported", columns[i].path)
		}
	}

	// A row group belongs to the slice that holds its start, going by the sizes of those before it.
	var rows, offset int64
	for i, group := range file.RowGroups() {
		if start := min(offset, content.Size()-1); start >= s.slice.From && (s.slice.To == 0 || start < s.slice.To) {
			if err := r.readRowGroup(s, t, group, rows); err != nil {
				return err
			}
		}
		rows += group.NumRows()
		for _, chunk := range file.Metadata().RowGroups[i].Columns {
			offset += max(chunk.MetaData.TotalCompressedSize, 0)
		}
	}
	return nil
}

// readRowGroup reads only the columns that are used.
func (r *reader) readRowGroup(s stream, t *table, group parquet.RowGroup, before int64) error {
	used := r.used(t)
	readers := make([]parquet.ColumnChunkValueReader, len(used))
	for i, column := range used {
		readers[i] = parquet.NewColumnChunkValueReader(group.ColumnChunks()[column])
		defer readers[i].Close()
	}
	values := make([]parquet.Value, len(t.columns))
	for row := before + 1; row <= before+group.NumRows(); row++ {
		for i, column := range used {
			if n, err := readers[i].ReadValues(values[column : column+1]); n == 0 || err != nil && !errors.Is(err, io.EOF) {
				return corrupt(fmt.Errorf("at row %d: %w", row, err))
			}
		}
		if err := r.record(s, row, r.row(t, func(column int) any { return parquetCell(values[column]) })); err != nil {
			return err
		}
	}
	return nil
}

func parquetCell(value parquet.Value) any {
	switch kind := value.Kind(); {
	case value.IsNull():
		return nil
	case kind == parquet.Boolean:
		return value.Boolean()
	case kind == parquet.Int32 || kind == parquet.Int64:
		return value.Int64()
	case kind == parquet.Float:
		return value.Float()
	case kind == parquet.Double:
		return value.Double()
	}
	return value.String()
}
