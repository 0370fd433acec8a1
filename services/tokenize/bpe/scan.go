package bpe

import (
	"math/bits"
	"strings"

	"nuruk/infra/bytescan"
)

// The split patterns that have a hand-written scanner.
const (
	gpt2Pattern   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwenPattern   = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// A scanner cuts text as one of the known patterns does. Their matches leave
// no gaps, so a list of ends describes the pieces.
type scanner struct {
	classes *classTable
	digits  int  // the longest run of numbers; zero selects GPT-2's pattern
	windows bool // whether to take 64 bytes at a time where that can be done
}

// scannerFor returns nil for a pattern that needs the regex engine.
func scannerFor(pattern string) *scanner {
	digits, known := map[string]int{gpt2Pattern: 0, qwenPattern: 1, llama3Pattern: 3}[pattern]
	if !known {
		return nil
	}
	return &scanner{classes: loadClasses(), digits: digits, windows: digits > 0 && bytescan.Fast()}
}

// scan puts in ends those of some pieces from s[i] on, and returns how many. It needs room for over 64.
func (sc *scanner) scan(s string, i int, ends []int) (n int) {
	for i < len(s) && n+64 <= len(ends) {
		if sc.windows && i+bytescan.Window <= len(s) {
			if starts := sc.window(s[i:]); starts != 0 {
				for ; starts != 0; starts, n = starts&(starts-1), n+1 {
					ends[n] = i + bits.TrailingZeros64(starts)
				}
				i = ends[n-1]
				continue
			}
		}
		// Most pieces are a word after an optional space, in every pattern.
		first := i
		if s[i] == ' ' {
			first++
		}
		switch end := sc.letters(s, first); {
		case end > first:
			i = end
		case sc.digits == 0:
			i = sc.gpt2(s, i)
		default:
			i = sc.llama3(s, i)
		}
		ends[n], n = i, n+1
	}
	return n
}

// letters returns the end of the run of letters at s[i]. It takes eight ASCII
// letters or two Hangul syllables at a time.
func (sc *scanner) letters(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i+8 <= len(s) {
		w := load64(s[i:])
		if w&0x80 == 0 {
			lower := w&^highs | 0x20*ones
			isLetter := (lower + (0x80-'a')*ones) &^ (lower + (0x80-'z'-1)*ones) &^ w & highs
			n := bits.TrailingZeros64(isLetter^highs) >> 3
			i += n
			if n < 8 && s[i] < 0x80 {
				return i
			}
			continue
		}
		be := bits.ReverseBytes64(w)
		if syllable(uint32(be >> 40)) {
			i += 3
			if syllable(uint32(be>>16) & 0xFFFFFF) {
				i += 3
			} else if w&(0x80<<24) == 0 && sc.classes[byte(w>>24)]&letter == 0 {
				return i
			}
			continue
		}
		c, size := sc.classes.atWide(s, i)
		if c&letter == 0 {
			return i
		}
		i += size
	}
	return sc.classes.skip(s, i, letter)
}

// syllable reports whether three UTF-8 bytes, first byte highest, are 가 to 힣.
func syllable(utf8 uint32) bool { return utf8-0xEAB080 <= 0xED9EA3-0xEAB080 }

// gpt2 returns the end of a piece that is not a word.
func (sc *scanner) gpt2(s string, i int) int {
	if n := contraction(s[i:], false); n > 0 {
		return i + n
	}
	first := i
	if s[i] == ' ' {
		first++
	}
	if c, _ := sc.classes.at(s, first); c&(number|symbol) != 0 {
		return sc.classes.skip(s, first, c&(number|symbol))
	}
	return spaceBeforeWord(s, i, sc.classes.skip(s, i, space))
}

// llama3 returns the end of a piece that is not a word after an optional space.
func (sc *scanner) llama3(s string, i int) int {
	if n := contraction(s[i:], true); n > 0 {
		return i + n
	}
	c, size := sc.classes.at(s, i)
	if c&number != 0 {
		for n := 0; n < sc.digits && c&number != 0; n++ {
			i += size
			c, size = sc.classes.at(s, i)
		}
		return i
	}
	next, _ := sc.classes.at(s, i+size)
	if next&letter != 0 && !isNewline(s[i]) {
		return sc.letters(s, i+size)
	}
	if c&symbol != 0 || s[i] == ' ' && next&symbol != 0 {
		i = sc.classes.skip(s, i+size, symbol)
		for i < len(s) && isNewline(s[i]) {
			i++
		}
		return i
	}
	end := sc.classes.skip(s, i, space)
	for j := end; j > i; j-- {
		if isNewline(s[j-1]) {
			return j
		}
	}
	return spaceBeforeWord(s, i, end)
}

// spaceBeforeWord is `\s+(?!\S)|\s+` on the run of white space s[start:end]:
// the run leaves its last character to whatever follows.
func spaceBeforeWord(s string, start, end int) int {
	last := end - 1
	for last > start && s[last]&0xC0 == 0x80 {
		last--
	}
	if end == len(s) || last == start {
		return end
	}
	return last
}

// contraction returns the length of the English contraction that s starts with.
func contraction(s string, anyCase bool) int {
	if s[0] != '\'' {
		return 0
	}
	s = s[1:]
	for _, suffix := range [...]string{"s", "t", "re", "ve", "m", "ll", "d"} {
		if strings.HasPrefix(s, suffix) || anyCase && len(s) >= len(suffix) && strings.EqualFold(s[:len(suffix)], suffix) {
			return 1 + len(suffix)
		}
	}
	if longS := "\u017f"; anyCase && strings.HasPrefix(s, longS) {
		return 1 + len(longS)
	}
	return 0
}

func isNewline(b byte) bool { return b == '\n' || b == '\r' }

// load64 reads eight bytes, first byte lowest. It compiles to one load.
func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
