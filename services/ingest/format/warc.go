package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"codeberg.org/readeck/go-readability/v2"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

// readWARC takes the text of a WET file's conversion records, and the main
// text of a WARC file's HTML responses.
func (r *reader) readWARC(s stream) error {
	r.found(s, Form{Format: "warc", Fields: []string{"id", "url", "date", "language"}})
	limited := &io.LimitedReader{R: s}
	in := bufio.NewReaderSize(limited, 64<<10)
	for number := int64(1); ; number++ {
		limited.N = MaxRecord + headSize
		header, block, err := nextWARC(in)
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

// nextWARC returns io.EOF only between records.
func nextWARC(in *bufio.Reader) (textproto.MIMEHeader, []byte, error) {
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
	header, err := lines.ReadMIMEHeader()
	if err != nil {
		return nil, nil, fmt.Errorf("read its header: %w", err)
	}
	size, err := strconv.ParseUint(header.Get("Content-Length"), 10, 63)
	if err != nil {
		return nil, nil, errors.New("it has no valid Content-Length")
	} else if size > MaxRecord {
		return nil, nil, errTooLarge
	}
	block := make([]byte, size)
	if _, err := io.ReadFull(in, block); err != nil {
		return nil, nil, fmt.Errorf("read its %d bytes: %w", size, err)
	}
	return header, block, nil
}

func readResponse(block []byte, address string) Record {
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(block)), nil)
	if err != nil {
		return bad(block, err)
	}
	defer response.Body.Close()
	kind := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || kind != "" && !strings.Contains(strings.ToLower(kind), "html") {
		return Record{Skipped: fmt.Sprintf("a response with status %d and type %q", response.StatusCode, kind)}
	}
	var body io.Reader = response.Body
	switch coding := strings.ToLower(response.Header.Get("Content-Encoding")); coding {
	case "", "identity":
	case "gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return bad(block, err)
		}
	default:
		return bad(block, fmt.Errorf("the content encoding %q is not supported", coding))
	}
	page, err := io.ReadAll(io.LimitReader(body, MaxRecord))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) { // crawlers cut long pages short
		return bad(block, err)
	}
	text, err := mainText(page, kind, address)
	if err != nil {
		return bad(block, err)
	}
	return textRecord([]byte(text))
}

func mainText(page []byte, contentType, address string) (string, error) {
	// With no label, the web's default is Windows-1252, which Korean pages never mean.
	_, encoding, certain := charset.DetermineEncoding(page, contentType)
	if guessed := guessEncoding(page); !certain && encoding == "windows-1252" && (guessed == "cp949" || utf8.Valid(page)) {
		encoding = guessed
	}
	document, err := html.Parse(decoding(bytes.NewReader(page), encoding))
	if err != nil {
		return "", err
	}
	base, _ := url.Parse(address)
	article, err := readability.FromDocument(document, base)
	if err != nil || article.Node == nil {
		return "", err
	}
	var text strings.Builder
	err = article.RenderText(&text)
	return strings.TrimSpace(text.String()), err
}
