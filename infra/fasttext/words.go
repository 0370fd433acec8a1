package fasttext

import (
	"strings"
	"unicode/utf8"
)

// This file finds the rows of the input matrix that a text stands for.

const (
	// LabelPrefix begins the name of a label, unless a model was trained with another.
	LabelPrefix = "__label__"
	endOfLine   = "</s>"

	hashStart, hashPrime = 2166136261, 16777619
)

// hash continues FNV-1a as fastText has it. Each byte is sign-extended, so the standard hash is wrong for Hangul.
func hash(h uint32, text string) uint32 {
	for i := range len(text) {
		h = (h ^ uint32(int8(text[i]))) * hashPrime
	}
	return h
}

func isSpace(r rune) bool { return r == ' ' || r == 0 || '\t' <= r && r <= '\r' }

// eachRow visits those of a text, which it takes for one line.
func (m *Model) eachRow(text string, visit func(row int)) {
	var hashes []int32
	add := func(word string) {
		id, known := m.entries[word]
		if known && id >= m.Words || !known && strings.HasPrefix(word, LabelPrefix) {
			return
		} else if known {
			visit(int(id))
		}
		if m.MaxN > 0 && word != endOfLine {
			m.eachSubword("<"+word+">", visit)
		}
		if m.WordNgrams > 1 {
			hashes = append(hashes, int32(hash(hashStart, word)))
		}
	}
	for word := range strings.FieldsFuncSeq(text, isSpace) {
		if word == endOfLine { // the library reads no further
			break
		}
		add(word)
	}
	add(endOfLine)

	for i, first := range hashes {
		const multiplier = 116049371
		h := uint64(first)
		for _, next := range hashes[i+1 : min(i+int(m.WordNgrams), len(hashes))] {
			h = h*multiplier + uint64(next)
			m.visitBucket(uint32(h%uint64(m.Buckets)), visit)
		}
	}
}

// eachSubword visits the character n-grams of a word in brackets, but not a bracket alone.
func (m *Model) eachSubword(word string, visit func(row int)) {
	for start := range word {
		h, end := uint32(hashStart), start
		for n := int32(1); n <= m.MaxN && end < len(word); n++ {
			_, size := utf8.DecodeRuneInString(word[end:])
			h, end = hash(h, word[end:end+size]), end+size
			if isBracket := n == 1 && (start == 0 || end == len(word)); n >= m.MinN && !isBracket {
				m.visitBucket(h%uint32(m.Buckets), visit)
			}
		}
	}
}

func (m *Model) visitBucket(bucket uint32, visit func(row int)) {
	if m.Pruned < 0 {
		visit(int(m.Words) + int(bucket))
	} else if row, kept := m.kept[bucket]; kept {
		visit(int(m.Words) + int(row))
	}
}
