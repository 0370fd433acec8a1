package bpe

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// An addedToken is matched in the text before it is cut into pieces.
type addedToken struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"` // only where no word character touches it
	LStrip     bool   `json:"lstrip"`      // takes the white space before it
	RStrip     bool   `json:"rstrip"`      // takes the white space after it
	Normalized bool   `json:"normalized"`  // matched after normalization

	id uint32
}

// An addedSet finds the leftmost, then longest, added token.
type addedSet struct {
	classes *classTable
	firsts  []byte
	lengths [256][]int // of the tokens that start with a byte, from the longest
	tokens  map[string]*addedToken
}

func newAddedSet(tokens []addedToken) *addedSet {
	set := &addedSet{classes: loadClasses(), tokens: map[string]*addedToken{}}
	slices.SortStableFunc(tokens, func(a, b addedToken) int { return len(b.Content) - len(a.Content) })
	for i, token := range tokens {
		first := token.Content[0]
		if set.lengths[first] == nil {
			set.firsts = append(set.firsts, first)
		}
		set.lengths[first] = slices.Compact(append(set.lengths[first], len(token.Content)))
		set.tokens[token.Content] = cmp.Or(set.tokens[token.Content], &tokens[i])
	}
	return set
}

// split yields each added token's id with the text before it, and last the
// rest of the text with noID.
func (a *addedSet) split(text string) iter.Seq2[string, uint32] {
	return func(yield func(string, uint32) bool) {
		done := 0
		for start, token := range a.matches(text) {
			end := start + len(token.Content)
			if token.SingleWord && a.touchesWord(text, start, end) {
				continue
			}
			if token.LStrip {
				start = len(strings.TrimRightFunc(text[:start], func(r rune) bool { return a.classes[r]&space != 0 }))
			}
			if token.RStrip {
				end = a.classes.skip(text, end, space)
			}
			if !yield(text[done:max(done, start)], token.id) {
				return
			}
			done = end
		}
		yield(text[done:], noID)
	}
}

func (a *addedSet) touchesWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := a.classes.at(text, end)
	return (a.classes[before]|after)&word != 0
}

// matches yields tokens that do not overlap, with their offsets.
func (a *addedSet) matches(text string) iter.Seq2[int, *addedToken] {
	return func(yield func(int, *addedToken) bool) {
		// next[k] is where firsts[k] occurs next. There are few first bytes,
		// and a search for each is far quicker than a loop over the text.
		next := slices.Repeat([]int{-1}, len(a.firsts))
		for i := 0; ; {
			at := len(text)
			for k, first := range a.firsts {
				if next[k] < i {
					next[k] = len(text)
					if n := strings.IndexByte(text[i:], first); n >= 0 {
						next[k] = i + n
					}
				}
				at = min(at, next[k])
			}
			if at == len(text) {
				return
			}
			i = at + 1
			if token := a.longestAt(text[at:]); token != nil {
				if !yield(at, token) {
					return
				}
				i = at + len(token.Content)
			}
		}
	}
}

// longestAt returns the longest token that a text starts with, or nil.
func (a *addedSet) longestAt(text string) *addedToken {
	for _, length := range a.lengths[text[0]] {
		if token := a.tokens[text[:min(length, len(text))]]; token != nil {
			return token
		}
	}
	return nil
}
