package format

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const unknownBinary = "binary"

// notText says what a stream is, if it is not text.
func notText(raw []byte, decoded stream) string {
	switch kind := http.DetectContentType(raw); {
	case decoded.whole && len(bytes.TrimSpace(decoded.head)) == 0:
		return "an empty file"
	case kind == "application/pdf":
		return "a PDF"
	case bytes.HasPrefix(raw, []byte("\xd0\xcf\x11\xe0")):
		return "an office document"
	case !isBinary(decoded.head):
		return ""
	case strings.HasPrefix(kind, "image/") || strings.HasPrefix(kind, "audio/") || strings.HasPrefix(kind, "video/"):
		return "a file of type " + kind
	}
	return unknownBinary
}

// isBinary goes by the control characters near the start.
func isBinary(data []byte) bool {
	start, controls := data[:min(len(data), 4096)], 0
	for _, b := range start {
		if b < '\t' || '\r' < b && b < 0x1a {
			controls++
		}
	}
	return controls > 1+len(start)/50
}

func (r *reader) detect(s stream) string {
	head := bytes.TrimSpace(s.head)
	extension := strings.ToLower(path.Ext(s.name))
	namedLines, namedJSON := extension == ".jsonl" || extension == ".ndjson", extension == ".json"
	objects, lines := countObjectLines(head)
	switch {
	case len(head) == 0:
		return "text"
	case head[0] == '[' && startsAsJSON(head, s.whole) && (bytes.ContainsAny(head, `{"`) || namedJSON || namedLines):
		return "json"
	case objects > 0 && lines > 1 && (isObjectLine(firstLine(head)) || 2*objects >= lines && !startsAsJSON(head, s.whole)):
		return "jsonl"
	case namedLines && (lines == 1 || !startsAsJSON(head, s.whole)):
		return "jsonl"
	case head[0] == '{' && startsAsJSON(head, s.whole), jsonStart.Match(head[:min(len(head), 256)]) && extension != ".md":
		return "json"
	case bytes.HasPrefix(head, []byte("<doc id=")):
		return "wikiextractor"
	case extension != ".md" && startsAsHTML(head),
		head[0] == '<' && slices.Contains([]string{".html", ".htm", ".xhtml"}, extension):
		return "html"
	case extension != ".md" && xmlStart.Match(head[:min(len(head), 8192)]), head[0] == '<' && extension == ".xml":
		return "xml"
	case wikiTextTitle.Match(firstLine(bytes.TrimLeft(bytes.TrimPrefix(s.head, []byte(" \n")), "\r\n"))):
		return "wikitext"
	case extension == ".csv" || extension == ".tsv" || extension != ".md" && r.looksLikeTable(s):
		return "csv"
	case namedJSON:
		return "json"
	}
	return "text"
}

// jsonStart matches JSON that is damaged further on, which must not pass for text.
var jsonStart = regexp.MustCompile(`^(\[\s*)?\{\s*"[^"\n]*"\s*:`)

func firstLine(head []byte) []byte {
	_, line, _ := splitLines(head, true)
	return line
}

func isObjectLine(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && line[0] == '{' && jsontext.Value(withoutNaN(line)).IsValid(lenient)
}

// countObjectLines looks at the first twenty lines that are not blank.
func countObjectLines(head []byte) (objects, lines int) {
	for len(head) > 0 && lines < 20 {
		line := firstLine(head)
		head = bytes.TrimSpace(head[len(line):])
		lines++
		if isObjectLine(line) {
			objects++
		}
	}
	return objects, lines
}

// startsAsJSON reports whether head is JSON, or the start of some.
func startsAsJSON(head []byte, whole bool) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(withoutNaN(head)), lenient)
	for {
		if err := decoder.SkipValue(); err != nil {
			return errors.Is(err, io.EOF) || !whole && errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}
