package testbed

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"nuruk/examples"
)

// smallVocabulary is the size of [Tokenizer]'s, without its special tokens.
const smallVocabulary = 1000

// Sentences returns the texts of the starter's corpora, which are model-written.
var Sentences = sync.OnceValue(func() (texts []string) {
	starter, _ := examples.Quickstart() // it is embedded
	names, _ := fs.Glob(starter, "data/*.jsonl")
	for _, name := range names {
		data, _ := fs.ReadFile(starter, name)
		for line := range bytes.Lines(data) {
			texts = append(texts, strings.SplitAfter(gjson.GetBytes(line, "text").Str, ". ")...)
		}
	}
	return texts
})

// Prose returns documents of [Sentences] in a random order, which the seed decides.
func Prose(seed uint64, documents int) []string {
	random, sentences := rand.New(rand.NewPCG(seed, 0)), Sentences()
	texts := make([]string, documents)
	for i := range texts {
		for range 5 + random.IntN(20) {
			texts[i] += strings.TrimSpace(sentences[random.IntN(len(sentences))]) + " "
		}
	}
	return texts
}

// Tokenizer returns the tokenizer.json of a small byte-level BPE, which is learnt from [Sentences].
var Tokenizer = sync.OnceValue(func() []byte {
	alphabet, vocab := byteAlphabet(), map[string]int{"<|endoftext|>": 0, "<|sep|>": 1}
	var added []map[string]any
	for id, token := range []string{"<|endoftext|>", "<|sep|>"} {
		added = append(added, map[string]any{
			"id":          id,
			"content":     token,
			"special":     true,
			"single_word": false,
			"lstrip":      false,
			"rstrip":      false,
			"normalized":  false,
		})
	}
	for _, symbol := range alphabet {
		vocab[symbol] = len(vocab)
	}

	var words [][]string
	for word := range strings.FieldsSeq(strings.Join(Sentences(), " ")) {
		var symbols []string
		for _, b := range []byte(" " + word) {
			symbols = append(symbols, alphabet[b])
		}
		words = append(words, symbols)
	}
	var merges [][2]string
	for len(vocab) < smallVocabulary+len(added) {
		pair := mergeCommonest(words)
		if _, known := vocab[pair[0]+pair[1]]; !known {
			vocab[pair[0]+pair[1]] = len(vocab)
		}
		merges = append(merges, pair)
	}

	byteLevel := map[string]any{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}
	data, _ := json.Marshal(map[string]any{ // they are plain values
		"version": "1.0", "added_tokens": added, "pre_tokenizer": byteLevel, "decoder": byteLevel,
		"model": map[string]any{"type": "BPE", "vocab": vocab, "merges": merges},
	}, json.Deterministic(true))
	return data
})

// byteAlphabet returns the printable character that stands for each byte in a byte-level vocabulary.
func byteAlphabet() (alphabet [256]string) {
	spare := rune(256)
	for b := range rune(256) {
		alphabet[b] = string(b)
		if b == ' ' || !unicode.IsPrint(b) {
			alphabet[b] = string(spare)
			spare++
		}
	}
	return alphabet
}

// mergeCommonest joins the most frequent pair of symbols in all words, and returns it.
func mergeCommonest(words [][]string) (best [2]string) {
	counts := map[[2]string]int{}
	for _, word := range words {
		for i := 1; i < len(word); i++ {
			pair := [2]string(word[i-1 : i+1])
			counts[pair]++
			if counts[pair] > counts[best] {
				best = pair
			}
		}
	}
	for w, word := range words {
		for i := 1; i < len(word); i++ {
			if [2]string(word[i-1:i+1]) == best {
				word = slices.Replace(word, i-1, i+1, best[0]+best[1])
			}
		}
		words[w] = word
	}
	return best
}
