package bpe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// wordMark is how SentencePiece writes a space.
const wordMark = "▁"

// A characterTable gives the first ids of a model that starts from characters, as SentencePiece's BPE does.
type characterTable struct {
	ids map[rune]uint32
	// bytes has the tokens <0x00> to <0xFF>, for a character that has none. Without byte_fallback they are all noID.
	bytes   [256]uint32
	unknown uint32 // noID if the model leaves such a character out
	fuse    bool   // a run of unknown characters is one token
	// endsWord has the characters that no merge joins with a wordMark after them.
	endsWord map[rune]bool
}

func (t *Tokenizer) loadCharacters(m model, vocab map[string]uint32, merges []merge) error {
	c := &characterTable{ids: map[rune]uint32{}, unknown: noID, fuse: m.FuseUnk, endsWord: map[rune]bool{}}
	_, hasMark := vocab[wordMark]
	for token, id := range vocab {
		if r, size := utf8.DecodeRuneInString(token); size > 0 && size == len(token) {
			c.ids[r], c.endsWord[r] = id, hasMark
		}
	}
	for _, pair := range m.Merges {
		if last, _ := utf8.DecodeLastRuneInString(pair[0]); strings.HasPrefix(pair[1], wordMark) {
			delete(c.endsWord, last)
		}
	}
	none := [256]uint32(slices.Repeat([]uint32{noID}, 256))
	c.bytes = none
	for b := range c.bytes {
		if id, has := vocab[fmt.Sprintf("<0x%02X>", b)]; has && m.ByteFallback {
			c.bytes[b] = id
		}
	}
	if id, has := vocab[m.UnkToken]; has {
		c.unknown = id
	} else if m.UnkToken != "" && slices.Contains(c.bytes[:0xC0], noID) {
		return fmt.Errorf("the unk_token %q is not in the vocabulary", m.UnkToken)
	}
	if m.IgnoreMerges {
		t.wholePieces = maps.Clone(vocab)
	}
	t.characters, t.merges = c, newMergeTable(merges, none)
	return nil
}

// words appends the ids of a piece, which may be a whole document. It cuts it into words
// wherever no merge could cross the cut, so that the cache can hold them.
func (e *Encoder) words(dst []uint32, piece string) []uint32 {
	if id, whole := e.wholePieces[piece]; whole {
		return append(dst, id)
	}
	for at := 0; ; at += len(wordMark) {
		n := strings.Index(piece[at:], wordMark)
		if n < 0 {
			return e.piece(dst, piece, len(piece))
		}
		at += n
		if last, _ := utf8.DecodeLastRuneInString(piece[:at]); at > 0 && e.characters.endsWord[last] {
			dst = e.piece(dst, piece, at)
			piece, at = piece[at:], 0
		}
	}
}

// mergeCharacters is [Encoder.merge] for a model that starts from characters.
func (e *Encoder) mergeCharacters(word string) []uint32 {
	ids := e.characters.appendIDs(e.ids[:0], word)
	for i := 1; i < len(ids); i++ {
		e.ranks[i-1] = e.merges.rank(ids[i-1], ids[i])
	}
	return e.merges.mergeAll(ids, e.ranks)
}

// appendIDs holds an unknown token back until the next known character, even past bytes, as Hugging Face does.
func (c *characterTable) appendIDs(ids []uint32, word string) []uint32 {
	heldBack := false
	for at, r := range word {
		id, known := c.ids[r]
		spelled := []byte(word[at : at+utf8.RuneLen(r)])
		switch {
		case known && heldBack:
			ids, heldBack = append(ids, c.unknown, id), false
		case known:
			ids = append(ids, id)
		case !slices.ContainsFunc(spelled, func(b byte) bool { return c.bytes[b] == noID }):
			for _, b := range spelled {
				ids = append(ids, c.bytes[b])
			}
		case heldBack && !c.fuse:
			ids = append(ids, c.unknown)
		default:
			heldBack = c.unknown != noID
		}
	}
	if heldBack {
		ids = append(ids, c.unknown)
	}
	return ids
}
