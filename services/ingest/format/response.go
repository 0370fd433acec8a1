package format

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
	"net/textproto"
	"regexp"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

var statusLine = regexp.MustCompile(`(?i)^\s*HTTP/[\d.]+\s+(\d{3})`)

// readResponse returns the main text of an HTTP response as a crawler has saved it.
func readResponse(block []byte, address string) Record {
	in := bufio.NewReader(bytes.NewReader(block))
	lines := textproto.NewReader(in)
	var header textproto.MIMEHeader
	status := "100"
	for status[0] == '1' { // such a response comes before the real one
		line, _ := lines.ReadLine()
		found := statusLine.FindStringSubmatch(line)
		if found == nil && !strings.HasPrefix(address, "http") && address != "" {
			return Record{Skipped: "a response that is not HTTP"}
		} else if found == nil {
			return bad(block, errors.New("it has no HTTP status line"))
		}
		status = found[1]
		header, _ = readHeader(lines) // one that is cut off has no body
	}
	kind := header.Get("Content-Type")
	if status != "200" || kind != "" && !strings.Contains(strings.ToLower(kind), "html") {
		return Record{Skipped: fmt.Sprintf("a response with status %s and type %q", status, kind)}
	}
	body, _ := io.ReadAll(in) // it is in memory
	page, err := plainBody(body, header)
	if err != nil {
		return bad(block, err)
	}
	text, err := mainText(page, kind, address)
	if err != nil {
		return bad(block, err)
	}
	return Record{Text: text}
}

var chunkStart = regexp.MustCompile(`^[0-9a-fA-F]{1,8}[ \t]*(;.*)?\r?\n`)

// plainBody undoes a body's codings. It goes by the bytes wherever they can tell,
// since crawlers often decode a body and keep its labels, and servers mislabel too.
func plainBody(body []byte, header textproto.MIMEHeader) ([]byte, error) {
	if header.Get("Transfer-Encoding") != "" && chunkStart.Match(body[:min(len(body), 100)]) {
		joined, err := readCutShort(httputil.NewChunkedReader(bytes.NewReader(body)))
		if err != nil {
			return nil, fmt.Errorf("its chunks cannot be joined: %w", err)
		}
		body = joined
	}
	label := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	for range 3 {
		name, open := codingOf(body, label)
		if open == nil {
			break
		}
		plain, err := open(bytes.NewReader(body))
		if err == nil {
			body, err = readCutShort(plain)
		}
		if err != nil {
			return nil, fmt.Errorf("its %s body cannot be decompressed: %w", name, err)
		}
	}
	return body, nil
}

var markupStart = regexp.MustCompile(`^\x{feff}?\s*<[!?a-zA-Z]|<(html|head|body|div|p)[ >]`)

// codingOf returns a nil function for a body that is not compressed.
func codingOf(body []byte, label string) (name string, open func(io.Reader) (io.Reader, error)) {
	start := body[:min(len(body), 512)]
	switch {
	case bytes.HasPrefix(body, []byte("\x1f\x8b")):
		return "gzip", func(in io.Reader) (io.Reader, error) {
			plain, err := gzip.NewReader(in)
			if err == nil {
				plain.Multistream(false) // servers append all sorts of things
			}
			return plain, err
		}
	case bytes.HasPrefix(body, []byte("\x28\xb5\x2f\xfd")):
		return "zstd", func(in io.Reader) (io.Reader, error) {
			return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxRecord))
		}
	case len(body) == 0, markupStart.Match(start) && !isBinary(start):
		return "", nil
	case len(body) > 1 && body[0] == 0x78 && binary.BigEndian.Uint16(body)%31 == 0 && isBinary(start):
		return "deflate", func(in io.Reader) (io.Reader, error) { return zlib.NewReader(in) }
	case strings.Contains(label, "br"):
		return "brotli", func(in io.Reader) (io.Reader, error) { return brotli.NewReader(in), nil }
	case strings.Contains(label, "deflate"): // some servers leave zlib's header out
		return "deflate", func(in io.Reader) (io.Reader, error) { return flate.NewReader(in), nil }
	}
	return "", nil
}

// readCutShort takes a body as far as it goes, since crawlers cut long pages short.
func readCutShort(in io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(in, MaxRecord+1))
	if len(body) > MaxRecord {
		return nil, errTooLarge
	} else if errors.Is(err, io.ErrUnexpectedEOF) && len(body) > 0 {
		err = nil
	}
	return body, err
}
