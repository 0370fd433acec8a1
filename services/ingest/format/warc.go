package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net/textproto"
	"strconv"
	"strings"
)

// readWARC takes the text of a WET file's conversion records, and the main
// text of a WARC file's HTML responses.
func (r *reader) readWARC(s stream) error {
	r.found(s, Form{Format: "warc", Fields: []string{"id", "url", "date", "language"}})
	limited := &io.LimitedReader{R: s}
	in := bufio.NewReaderSize(limited, 64<<10)
	for number := int64(1); ; number++ {
		limited.N = MaxRecord + headSize
		header, block, err := nextWARC(in, limited)
		if err == io.EOF && limited.N > 0 { //nolint:errorlint // a wrapped EOF is a cut
			return nil
		} else if err != nil {
			return corrupt(fmt.Errorf("record %d: %w", number, err))
		}
		address := strings.Trim(header.Get("WARC-Target-URI"), "<>")
		var record Record
		switch header.Get("WARC-Type") {
		case "conversion":
			record = textRecord(block)
		case "response":
			record = readResponse(block, address)
		default:
			continue
		}
		if block == nil {
			record = bad(nil, errTooLarge)
		}
		record.BadPage = record.Err != nil
		fields := map[string]string{
			"id": header.Get("WARC-Record-ID"), "url": address, "date": header.Get("WARC-Date"),
			"language": header.Get("WARC-Identified-Content-Language"),
		}
		r.addStrings(&record, func(name string) string { return fields[name] })
		if err := r.record(s, number, record); err != nil {
			return err
		}
	}
}

// nextWARC returns io.EOF only between records. It passes over a block that is too large, and returns nil for it.
func nextWARC(in *bufio.Reader, limited *io.LimitedReader) (textproto.MIMEHeader, []byte, error) {
	lines := textproto.NewReader(in)
	var version string
	for version == "" {
		var err error
		if version, err = lines.ReadLine(); err != nil {
			return nil, nil, err
		}
	}
	if !strings.HasPrefix(version, "WARC/") {
		return nil, nil, fmt.Errorf("it starts with %.40q, not WARC/", version)
	}
	header, err := readHeader(lines)
	if err != nil {
		return nil, nil, fmt.Errorf("read its header: %w", err)
	}
	size, err := strconv.ParseUint(header.Get("Content-Length"), 10, 63)
	if err != nil {
		return nil, nil, errors.New("it has no valid Content-Length")
	} else if size > MaxRecord { // such as a video
		limited.N = math.MaxInt64
		if _, err := io.CopyN(io.Discard, in, int64(size)); err != nil {
			return nil, nil, fmt.Errorf("read its %d bytes: %w", size, err)
		}
		return header, nil, nil
	}
	block := make([]byte, size)
	if _, err := io.ReadFull(in, block); err != nil {
		return nil, nil, fmt.Errorf("read its %d bytes: %w", size, err)
	}
	return header, block, nil
}

// readHeader reads up to a blank line. Unlike net/textproto it passes over a line that is no field, as browsers do.
func readHeader(lines *textproto.Reader) (textproto.MIMEHeader, error) {
	header := textproto.MIMEHeader{}
	for {
		line, err := lines.ReadLine()
		if line == "" {
			return header, err
		}
		if name, value, is := strings.Cut(line, ":"); is {
			header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
}
