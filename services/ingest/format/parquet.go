package format

import (
	"cmp"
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
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.ReadBufferSize(256<<10))
	if err != nil {
		return corrupt(err)
	}
	leaves := parquetLeaves(file.Root(), parquetLeaf{})
	columns := make([]column, len(leaves))
	for i, leaf := range leaves {
		columns[i] = leaf.column
		for _, group := range file.Metadata().RowGroups {
			columns[i].size += group.Columns[i].MetaData.TotalUncompressedSize
		}
	}
	t, err := r.newTable(s, "parquet", columns)
	if err != nil {
		return err
	}
	for _, i := range r.used(t) {
		if err := r.mayHold(columns[i].size); err != nil {
			return err
		}
	}
	// A row group belongs to the slice that holds its start, going by the sizes of those before it.
	var rows, offset int64
	for i, group := range file.RowGroups() {
		if start := min(offset, content.Size()-1); start >= s.slice.From && (s.slice.To == 0 || start < s.slice.To) {
			if err := r.readRowGroup(s, t, leaves, group, rows); err != nil {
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
func (r *reader) readRowGroup(s stream, t *table, leaves []parquetLeaf, group parquet.RowGroup, before int64) error {
	used := r.used(t)
	chunks := make([]chunkReader, len(leaves))
	for _, i := range used {
		chunks[i] = chunkReader{parquetLeaf: leaves[i], values: parquet.NewColumnChunkValueReader(group.ColumnChunks()[i])}
		defer chunks[i].values.Close()
	}
	for number := before + 1; number <= before+group.NumRows(); number++ {
		row, meter := &tree{kind: structTree}, rowMeter{reader: r}
		cells := make([]any, len(leaves))
		var err error
		for _, i := range used {
			if cells[i], err = chunks[i].readRow(row, &meter); err != nil {
				return fmt.Errorf("row %d: %w", number, corrupt(err))
			}
		}
		if t.nested != nil {
			err = r.nestedRow(s, number, *t.nested, row)
		} else {
			err = r.record(s, number, r.row(t, func(column int) any { return cells[column] }))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A chunkReader reads one column of a row group.
type chunkReader struct {
	parquetLeaf
	values parquet.ColumnChunkValueReader
	// The start of a row is known only by its first value, which is then held for the next call.
	ahead    [1]parquet.Value
	hasAhead bool
}

// readRow adds the column's values in the next row to a tree, and returns the last.
func (c *chunkReader) readRow(row *tree, meter *rowMeter) (cell any, err error) {
	elements := make([]int, c.lists+1) // the place in the list at each repetition level
	for first := true; first || c.lists > 0; first = false {
		if !c.hasAhead {
			n, err := c.values.ReadValues(c.ahead[:])
			if n == 0 && !first && errors.Is(err, io.EOF) {
				break
			} else if n == 0 || err != nil && !errors.Is(err, io.EOF) {
				return nil, cmp.Or(err, io.ErrNoProgress)
			}
		}
		value, level := c.ahead[0], c.ahead[0].RepetitionLevel()
		if c.hasAhead = !first && level == 0; c.hasAhead {
			break
		} else if level > c.lists || first && level > 0 {
			return nil, errors.New("its repetition levels are wrong")
		}
		elements[level]++
		clear(elements[level+1:])
		cell = parquetCell(value, c.logical)
		if err := meter.add(cell); err != nil {
			return nil, err
		}
		c.place(row, elements, value.DefinitionLevel(), cell)
	}
	return cell, nil
}
