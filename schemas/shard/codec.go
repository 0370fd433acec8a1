package shard

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
)

// Rows are streamed through these, so that a shard is never in memory as JSON
// too. Options that are valid cannot make the constructors fail.
var (
	compressors = sync.Pool{New: func() any {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(1))
		return encoder
	}}
	decompressors = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		return decoder
	}}
)

// Encode returns rows as a shard. The same rows give the same bytes.
func Encode[T any](rows []T) ([]byte, error) {
	var data bytes.Buffer
	compressor := compressors.Get().(*zstd.Encoder)
	defer compressors.Put(compressor)
	compressor.Reset(&data)
	defer compressor.Reset(nil)
	lines := jsontext.NewEncoder(compressor, json.Deterministic(true))
	for i := range rows {
		if err := json.MarshalEncode(lines, &rows[i]); err != nil {
			return nil, fmt.Errorf("encode row %d of a shard: %w", i+1, err)
		}
	}
	err := compressor.Close()
	return data.Bytes(), err
}

// Lines calls read with a shard as plain JSON Lines.
func Lines(data []byte, read func(io.Reader) error) error {
	decompressor := decompressors.Get().(*zstd.Decoder)
	defer decompressors.Put(decompressor)
	if err := decompressor.Reset(bytes.NewReader(data)); err != nil {
		return fmt.Errorf("decompress a shard: %w", err)
	}
	return errors.Join(read(decompressor), decompressor.Reset(nil))
}

// Decode returns the rows of a shard.
func Decode[T any](data []byte) (rows []T, err error) {
	err = Lines(data, func(r io.Reader) error {
		for lines := jsontext.NewDecoder(r); ; {
			var row T
			if err := json.UnmarshalDecode(lines, &row); err == io.EOF { //nolint:errorlint // only a bare one is the end
				return nil
			} else if err != nil {
				return fmt.Errorf("decode row %d of a shard: %w", len(rows)+1, err)
			}
			rows = append(rows, row)
		}
	})
	return rows, err
}
