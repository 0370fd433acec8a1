package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

func readParquet(file File, textField string, emit func(Record) error) error {
	table, err := parquet.OpenFile(file.Content, file.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<20))
	if err != nil {
		return corrupt(err)
	}
	text, ok := table.Schema().Lookup(textField)
	if !ok || text.MaxRepetitionLevel > 0 || text.Node.Type().Kind() != parquet.ByteArray {
		var names []string
		for _, path := range table.Schema().Columns() {
			names = append(names, strings.Join(path, "."))
		}
		return noField(textField, names)
	}
	columns := []int{text.ColumnIndex}
	if id, ok := table.Schema().Lookup("id"); ok && id.MaxRepetitionLevel == 0 {
		columns = append(columns, id.ColumnIndex)
	}
	var done int64
	for _, group := range table.RowGroups() {
		if err := readRowGroup(group, columns, done, emit); err != nil {
			return err
		}
		done += group.NumRows()
	}
	return nil
}

// readRowGroup reads only the columns that are needed: the text, then any id.
func readRowGroup(group parquet.RowGroup, columns []int, before int64, emit func(Record) error) error {
	readers := make([]parquet.ColumnChunkValueReader, len(columns))
	for i, column := range columns {
		readers[i] = parquet.NewColumnChunkValueReader(group.ColumnChunks()[column])
		defer readers[i].Close()
	}
	value := make([]parquet.Value, 1)
	for row := range group.NumRows() {
		record := Record{Number: before + row + 1}
		for i, into := range []*string{&record.Text, &record.ID}[:len(readers)] {
			if n, err := readers[i].ReadValues(value); n == 0 || err != nil && !errors.Is(err, io.EOF) {
				return corrupt(fmt.Errorf("at row %d: %w", record.Number, err))
			}
			if !value[0].IsNull() {
				*into = value[0].String()
			}
		}
		if record.ID = strings.ToValidUTF8(record.ID, "\ufffd"); !utf8.ValidString(record.Text) {
			record.Err, record.Raw, record.Text = errors.New("the text is not UTF-8"), []byte(record.Text), ""
		}
		if err := emit(record); err != nil {
			return err
		}
	}
	return nil
}
