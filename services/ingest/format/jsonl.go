package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func readJSONL(r io.Reader, textField string, emit func(Record) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<20), MaxRecord)
	terminated := false
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		terminated = n > 0 && data[n-1] == '\n'
		return n, line, err
	})
	var number int64
	for lines.Scan() && (terminated || lines.Err() == nil) {
		number++
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		record := parseLine(line, textField)
		if !terminated && errors.Is(record.Err, io.ErrUnexpectedEOF) {
			return corrupt(fmt.Errorf("it ends in the middle of line %d", number))
		}
		if record.Number = number; record.Err != nil {
			record.Raw = bytes.Clone(line)
		}
		if err := emit(record); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB", number+1, MaxRecord>>20)
	} else if err != nil {
		return corrupt(fmt.Errorf("after line %d: %w", number, err))
	}
	return nil
}

func parseLine(line []byte, textField string) (record Record) {
	if line[0] != '{' {
		return Record{Err: errors.New("the line is not a JSON object")}
	}
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(line, &fields); err != nil {
		return Record{Err: err}
	}
	if id := fields["id"]; json.Unmarshal(id, &record.ID) != nil {
		record.ID = string(id)
	}
	if text, ok := fields[textField]; !ok {
		record.Err = noField(textField, slices.Sorted(maps.Keys(fields)))
	} else if json.Unmarshal(text, &record.Text) != nil {
		record.Err = fmt.Errorf("the field %q is not a string", textField)
	}
	return record
}

func noField(name string, present []string) error {
	return fmt.Errorf("there is no field %q; set text to one of: %s", name, strings.Join(present, ", "))
}
