package format

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wlynxg/chardet"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// Decoders turn what they cannot decode into a byte that is invalid in UTF-8.
// The record that holds it is then set aside, and no text is quietly changed.
const undecodable = 0xFF

var errEncoding = errors.New("it is not valid in the file's encoding; set encoding, such as cp949 or windows-1252")

// decode returns a stream as UTF-8 without a BOM. given overrides all but a BOM.
func decode(s stream, given string) (stream, error) {
	bom := 0
	switch head := string(s.head[:min(4, len(s.head))]); {
	case head == "\xff\xfe\x00\x00" || head == "\x00\x00\xfe\xff":
		return s, errors.New("UTF-32 is not supported; save it as UTF-8")
	case len(head) >= 3 && head[:3] == "\ufeff":
		s.encoding, bom = "utf-8", 3
	case len(head) >= 2 && head[:2] == "\xff\xfe":
		s.encoding, bom = "utf-16le", 2
	case len(head) >= 2 && head[:2] == "\xfe\xff":
		s.encoding, bom = "utf-16be", 2
	case given != "":
		s.encoding = given
	default:
		s.encoding = guessEncoding(s.head)
	}
	_, _ = io.CopyN(io.Discard, s, int64(bom))
	s.Reader = decoding(s.Reader, s.encoding)
	return s, s.peek()
}

func decoding(in io.Reader, encoding string) io.Reader {
	switch encoding {
	case "utf-8":
		return in
	case "ascii":
		return untilNotASCII(in)
	case "utf-16le":
		return transform.NewReader(in, fromUTF16{order: binary.LittleEndian})
	case "utf-16be":
		return transform.NewReader(in, fromUTF16{order: binary.BigEndian})
	case "utf-16":
		return decoding(in, "utf-16le")
	case "cp949":
		encoding = "euc-kr" // which browsers, and so x/text, take to mean CP949
	}
	legacy, err := htmlindex.Get(encoding)
	if err != nil {
		return readFunc(func([]byte) (int, error) { return 0, limitError{err} })
	}
	return transform.NewReader(in, strict{legacy.NewDecoder()})
}

// guessEncoding falls back to UTF-8, under which text in any other encoding is set aside as unreadable.
func guessEncoding(head []byte) string {
	words := wordsBeyondASCII(head)
	if len(words) == 0 {
		return "ascii"
	} else if detect(words).Language == "Korean" {
		return "cp949"
	}
	return "utf-8"
}

// detect names the encoding of some words. The detector rules an encoding out at its first wrong byte, and old
// databases often cut a field in the middle of a character. So it is not shown the words that end in half a character.
func detect(words []byte) chardet.Result {
	if invalid := len(words) - len(bytes.ToValidUTF8(words, nil)); 10*invalid <= len(words) {
		return chardet.Result{Charset: "utf-8"}
	}
	whole := slices.DeleteFunc(bytes.Split(words, []byte(" ")), func(word []byte) bool { return len(word)%2 == 1 })
	return chardet.Detect(bytes.Join(whole, []byte(" ")))
}

// wordsBeyondASCII returns the first few kilobytes of the words that can tell one encoding from another.
func wordsBeyondASCII(text []byte) (words []byte) {
	const enough = 4096
	for len(words) < enough {
		start := slices.IndexFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
		if start < 0 {
			break
		}
		text = text[start:]
		word := text[:min(len(text), enough)]
		if end := slices.IndexFunc(word, func(b byte) bool { return b < '@' }); end >= 0 { // no such byte is part of a character
			word = word[:end]
		}
		words, text = append(append(words, word...), ' '), text[len(word):]
	}
	return words
}

// untilNotASCII delays guessing the encoding until the first byte that is not ASCII.
func untilNotASCII(in io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(in, 64<<10)
	var decoded io.Reader
	return readFunc(func(p []byte) (int, error) {
		if decoded == nil {
			ahead, err := buffered.Peek(buffered.Size())
			ascii := slices.IndexFunc(ahead, func(b byte) bool { return b >= utf8.RuneSelf })
			switch {
			case err != nil && err != io.EOF:
				return 0, err
			case ascii < 0:
				return buffered.Read(p)
			case ascii > 0:
				return buffered.Read(p[:min(ascii, len(p))])
			case guessEncoding(ahead) == "cp949":
				decoded = decoding(buffered, "cp949")
			default:
				decoded = buffered
			}
		}
		return decoded.Read(p)
	})
}

// strict replaces the U+FFFD that a legacy decoder writes for a bad byte with invalid UTF-8,
// so that the record is set aside.
type strict struct{ transform.Transformer }

func (s strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	for rest := dst[:written]; ; {
		i := bytes.Index(rest, []byte("\ufffd"))
		if i < 0 {
			return written, read, err
		}
		rest = rest[i+copy(rest[i:], []byte{undecodable, undecodable, undecodable}):]
	}
}

// fromUTF16 differs from x/text's in telling a lone surrogate from a real U+FFFD.
type fromUTF16 struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (t fromUTF16) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest := src[read:]
		switch {
		case len(dst)-written < utf8.UTFMax:
			return written, read, transform.ErrShortDst
		case len(rest) < 4 && !atEOF:
			return written, read, transform.ErrShortSrc
		case len(rest) < 2:
			return written, read, errors.New("it ends in the middle of a UTF-16 character")
		}
		r, size := rune(t.order.Uint16(rest)), 2
		if utf16.IsSurrogate(r) && len(rest) >= 4 {
			if pair := utf16.DecodeRune(r, rune(t.order.Uint16(rest[2:]))); pair != utf8.RuneError {
				r, size = pair, 4
			}
		}
		read += size
		if utf16.IsSurrogate(r) {
			dst[written] = undecodable
			written++
		} else {
			written += utf8.EncodeRune(dst[written:], r)
		}
	}
	return written, read, nil
}
