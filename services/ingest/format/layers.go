package format

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

var (
	bzip2Magic       = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)
	neverEmpty       = regexp.MustCompile(`(?i)\.(t?gz|zst|xz|bz2|zip|tar|parquet|arrow)$`)
	compressedSuffix = regexp.MustCompile(`(?i)\.(gz|gzip|zst|zstd|xz|bz2)$`)
)

// unwrap looks at a stream's magic number, and opens either the next layer or its records.
func (r *reader) unwrap(s stream) error {
	if len(s.layers) > MaxLayers {
		return fmt.Errorf("it has more than %d layers of archives and compression", MaxLayers)
	}
	if err := s.peek(); err != nil {
		return err
	}
	has := func(offset int, magic string) bool {
		return bytes.HasPrefix(s.head[min(offset, len(s.head)):], []byte(magic))
	}
	var read func(stream) error
	switch {
	case len(s.head) == 0 && neverEmpty.MatchString(s.name):
		return corrupt(errors.New("it is empty"))
	case has(0, "PAR1"):
		return r.readParquet(s)
	case has(0, "\x1f\x8b"):
		read = r.decompress("gzip", func(in io.Reader) (io.Reader, error) { return gzip.NewReader(in) })
	case has(0, "\x28\xb5\x2f\xfd"), has(1, "\x2a\x4d\x18"): // a frame, or a skippable one
		read = r.decompress("zstd", openZstd)
	case has(0, "\xfd7zXZ\x00"):
		read = r.decompress("xz", func(in io.Reader) (io.Reader, error) { return xz.NewReader(in) })
	case bzip2Magic.Match(s.head[:min(10, len(s.head))]):
		read = r.decompress("bzip2", func(in io.Reader) (io.Reader, error) { return bzip2.NewReader(in), nil })
	case has(0, "PK\x03\x04"), has(0, "PK\x05\x06"):
		read = r.readZip
	case has(257, "ustar\x00"), has(257, "ustar  \x00"):
		read = r.readTar
	case has(0, "ARROW1"), has(0, "\xff\xff\xff\xff"):
		read = r.readArrow
	case has(0, "WARC/1."), has(0, "WARC/0."):
		read = r.readWARC
	case has(0, "7z\xbc\xaf"), has(0, "Rar!\x1a"), has(0, "EGGA"), has(0, "ALZ\x01"):
		return errors.New("7z, RAR, EGG and ALZ archives are not supported; unpack it first")
	default:
		return r.readText(s)
	}
	if s.slice.From > 0 {
		return nil
	}
	s.slice.To = 0
	return read(s)
}

func (r *reader) decompress(layer string, open func(io.Reader) (io.Reader, error)) func(stream) error {
	return func(s stream) error {
		plain, err := open(bufio.NewReaderSize(s, 256<<10))
		if err != nil {
			return corrupt(err)
		}
		if closer, ok := plain.(io.Closer); ok {
			defer closer.Close()
		}
		s = s.inside(layer, r.expanding(plain))
		s.name = compressedSuffix.ReplaceAllString(s.name, "")
		return r.unwrap(s)
	}
}

// openZstd allows the window of zstd --long=31, which large dumps use.
func openZstd(in io.Reader) (io.Reader, error) {
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2<<30),
		zstd.WithDecoderLowmem(true))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
