package export

import (
	"bytes"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

// A rowWriter writes a file of text. Flush ends a shard.
type rowWriter interface {
	Write(row any) error
	Flush() error
	Close() error
}

func (f TextFormat) open(w io.Writer, columns parquet.Group) rowWriter {
	if f == Parquet {
		// The bounds of a column of texts would put whole documents in the footer, which is held in memory.
		return parquet.NewWriter(w, parquet.NewSchema("document", columns), parquet.Compression(&parquet.Zstd),
			parquet.SkipPageBounds("text"), parquet.SkipPageBounds("original"), parquet.SkipPageBounds("metadata"))
	}
	compressor, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) // the option is valid
	return jsonlWriter{
		Encoder: compressor,
		lines: jsontext.NewEncoder(compressor, json.Deterministic(true), jsontext.EscapeForJS(true),
			json.WithMarshalers(json.MarshalFunc(withPoint))),
	}
}

type jsonlWriter struct {
	*zstd.Encoder
	lines *jsontext.Encoder
}

func (w jsonlWriter) Write(row any) error { return json.MarshalEncode(w.lines, row) }

// withPoint writes 4 as 4.0, or a reader would take a column that starts with whole scores for one of integers.
func withPoint(score float64) ([]byte, error) {
	text := strconv.AppendFloat(nil, score, 'g', -1, 64)
	if !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text, nil
}
