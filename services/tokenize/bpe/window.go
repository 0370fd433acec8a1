package bpe

import (
	"math/bits"

	"nuruk/infra/bytescan"
)

// window finds, with no branch, where the pieces of Qwen's or Llama 3's pattern start
// in 64 bytes, the first of which starts one. It returns a bit for each later start, up to
// the first thing that it leaves to the scanner: a rare character, a long number, or indentation.
func (sc *scanner) window(text string) uint64 {
	var c bytescan.Classes
	bytescan.Classify((*[bytescan.Window]byte)(bytescan.Bytes(text)), &c)
	white := c.Spaces | c.Newlines
	left := ^(c.Letters | c.Digits | white | c.Symbols) | (c.Newlines<<1)&c.Spaces&(white>>1) | 1<<63

	digits := c.Digits
	if sc.digits > 1 {
		left |= digits & (digits >> 1) & (digits >> 2) & (digits >> 3)
		digits &^= digits << 1
	}
	// A space leads a word or a run of symbols, and a lone symbol leads a word.
	symbols := c.Symbols &^ (c.Symbols<<1 | c.Spaces<<1)
	words := c.Letters &^ (c.Letters<<1 | c.Spaces<<1 | symbols<<1)
	spaces := c.Spaces &^ ((white << 1) & (white >> 1))
	newlines := c.Newlines & ((c.Letters | c.Digits) << 1) // those after anything else belong to it

	// Whether a byte starts a piece can depend on the next.
	known := (1<<bits.TrailingZeros64(left) - uint64(1)) >> 1
	return (digits | symbols | words | spaces | newlines) & known &^ 1
}
