package bpe_test

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/services/tokenize/bpe"
)

var long = flag.Bool("long", false, "give every text to every tokenizer, not each to one")

func readTokenizer(t testing.TB, name string) []byte {
	data, err := os.ReadFile(testbed.Shared(t, "tokenizers", name, "tokenizer.json"))
	require.NoError(t, err)
	return data
}

// requireSameIDs compares with Hugging Face tokenizers itself.
func requireSameIDs(t *testing.T, tokenizerJSON []byte, texts []string) {
	t.Helper()
	dir := t.TempDir()
	args := []string{filepath.Join(dir, "tokenizer.json"), filepath.Join(dir, "texts.json"), filepath.Join(dir, "ids")}
	textsJSON, err := json.Marshal(texts)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(args[0], tokenizerJSON, 0o600))
	require.NoError(t, os.WriteFile(args[1], textsJSON, 0o600))
	require.NoError(t, testbed.Python(t, testbed.Tokenizers()).Run(t.Context(), python.Command{Module: "testdata/oracle.py", Args: args}))
	raw, err := os.ReadFile(args[2])
	require.NoError(t, err)
	oracle := make([]uint32, len(raw)/4)
	_, err = binary.Decode(raw, binary.NativeEndian, oracle)
	require.NoError(t, err)

	tokenizer, err := bpe.Parse(tokenizerJSON)
	require.NoError(t, err)
	encoder := tokenizer.NewEncoder()
	var got []uint32
	for _, text := range texts {
		want := oracle[1 : 1+oracle[0]]
		oracle = oracle[1+oracle[0]:]
		got = encoder.Encode(got[:0], text)
		if !slices.Equal(want, got) {
			at := 0
			for at < min(len(want), len(got)) && want[at] == got[at] {
				at++
			}
			t.Fatalf("%+.300q\nfrom id %d:\nwant %v\n got %v", text, at, want[at:min(at+9, len(want))], got[at:min(at+9, len(got))])
		}
	}
	require.Empty(t, oracle)
}

// randomTexts mixes what splitters and normalizers are sensitive to with
// characters from anywhere in Unicode.
func randomTexts(seed uint64, count int) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	fragments := strings.Split(" | |  |\n|\r\n|\t|\u00a0|\u3000|\u0085|\u2028|\u001c|\u200b|\x00|'|'s|'S|'\u017f|'re|'LL|'Ve|'t|'d|a|Z|the|ing|_|0|12|34567|①|²|Ⅷ|.|...|!?|-|--|ೱ|"+
		"한국|입니다|의|\u1112\u1161\u11ab|\u11a8|ㅋㅋ|漢字|é|e\u0301|\u0323|\u0307|\u0344|\u212b|ﬁ|😀|<table>|<ta|<think>|#@이름@#|[MASK]|<w>|fi", "|")
	fragments = append(fragments, "<|endoftext|>", "<|im_end|>", "<|end_of_text|>", "<|", strings.Repeat("\u0301\u0316", 20))
	ranges := [][2]rune{{0, 0x7f}, {0x80, 0x2fff}, {0x300, 0x36f}, {0x1100, 0x11ff}, {'가', '힣'}, {0xa000, 0xffff}, {0x10000, 0x1ffff}, {0, unicode.MaxRune}}
	texts := make([]string, count)
	for i := range texts {
		var text strings.Builder
		for range random.IntN(24) {
			switch r := ranges[random.IntN(len(ranges))]; random.IntN(40) {
			case 0:
				text.WriteString(strings.Repeat(fragments[random.IntN(len(fragments))], random.IntN(70)))
			case 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12:
				for range 1 + random.IntN(4) {
					text.WriteRune(r[0] + random.Int32N(r[1]-r[0]+1))
				}
			default:
				text.WriteString(fragments[random.IntN(len(fragments))])
			}
		}
		texts[i] = text.String()
	}
	return texts
}

// everyCharacter sets each one of the planes in use where its class and its
// combining class decide the outcome.
func everyCharacter() []string {
	var texts []string
	for block := rune(0); block < 0x33000; block += 64 {
		var text strings.Builder
		for r := block; r < block+64 && utf8.ValidRune(r); r++ {
			fmt.Fprintf(&text, "e%c\u0301 %[1]c1%[1]c.", r)
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestIDsEqualHuggingFace(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testbed.Shared(t, "corpus"), "*.jsonl.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	texts := randomTexts(1, 20_000)
	for _, file := range files {
		texts = append(texts, testbed.Texts(t, file, "text")...)
		if strings.Contains(file, "parallel") {
			texts = append(texts, testbed.Texts(t, file, "text_ko")...)
		}
	}
	names := []string{"qwen3", "gpt2", "smollm2", "polyglot-ko", "midm-shaped-standin"}
	for n, name := range names {
		own := everyCharacter()
		for i, text := range texts {
			if *long || i%len(names) == n {
				own = append(own, text)
			}
		}
		t.Run(name, func(t *testing.T) { requireSameIDs(t, readTokenizer(t, name), own) })
	}
}

type object = map[string]any

// edited returns the tests' small tokenizer with a change.
func edited(t *testing.T, edit func(file, model object)) []byte {
	return editedFrom(t, testbed.Tokenizer(), edit)
}

func editedFrom(t *testing.T, tokenizerJSON []byte, edit func(file, model object)) []byte {
	var file object
	require.NoError(t, json.Unmarshal(tokenizerJSON, &file))
	edit(file, file["model"].(object))
	data, err := json.Marshal(file)
	require.NoError(t, err)
	return data
}

func byteLevel(prefixSpace, regex bool) object {
	return object{"type": "ByteLevel", "add_prefix_space": prefixSpace, "trim_offsets": true, "use_regex": regex}
}

func split(kind, pattern, behavior string, invert bool) object {
	return object{"type": "Split", "pattern": object{kind: pattern}, "behavior": behavior, "invert": invert}
}

func preTokenizers(steps ...object) func(file, model object) {
	return func(file, _ object) { file["pre_tokenizer"] = object{"type": "Sequence", "pretokenizers": steps} }
}

func TestComponentsEqualHuggingFace(t *testing.T) {
	const casedWords = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re)?|\d{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s+(?!\S)|\P{L}`
	cases := map[string]func(file, model object){
		"prefix space":    preTokenizers(split("String", "-", "Isolated", false), byteLevel(true, true)),
		"no splitting":    preTokenizers(byteLevel(false, false)),
		"runs of digits":  preTokenizers(object{"type": "Digits", "individual_digits": false}, byteLevel(false, true)),
		"unknown pattern": preTokenizers(split("Regex", casedWords, "Isolated", false), byteLevel(false, false)),
		"scripts":         preTokenizers(split("Regex", `\p{Hangul}+|[\p{Han}\p{hiragana}]|\p{Latin}\P{Common}*`, "Isolated", false), byteLevel(false, false)),
		"NFKC": func(file, _ object) {
			file["normalizer"] = object{"type": "Sequence", "normalizers": []object{{"type": "NFKC"}}}
		},
		"ignore_merges": func(_, model object) {
			model["ignore_merges"], model["merges"] = true, model["merges"].([]any)[:300]
		},
		"merges in any order": func(_, model object) {
			merges := model["merges"].([]any)
			rand.New(rand.NewPCG(3, 0)).Shuffle(len(merges), func(i, j int) { merges[i], merges[j] = merges[j], merges[i] })
		},
		"added token flags": func(file, _ object) {
			file["normalizer"] = object{"type": "NFKC"}
			for i, content := range []string{"[MASK]", "<w>", "ing", "ﬁ", "한국", "<ta", "<table>", "--"} {
				file["added_tokens"] = append(file["added_tokens"].([]any), object{
					"id": 40000 + i, "content": content, "special": false,
					"lstrip": i%5 == 0, "rstrip": i%7 == 0, "single_word": i == 1 || i == 2, "normalized": i == 3 || i == 4,
				})
			}
		},
	}
	for _, behavior := range []string{"Removed", "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext"} {
		for _, invert := range []bool{false, true} {
			cases[fmt.Sprint(behavior, " ", invert)] = preTokenizers(split("Regex", `[\s.]`, behavior, invert), byteLevel(false, false))
		}
	}
	texts := append(randomTexts(2, 3000), testbed.Prose(1, 100)...)
	for name, edit := range cases {
		t.Run(name, func(t *testing.T) {
			if name == "NFKC" || name == "scripts" {
				requireSameIDs(t, edited(t, edit), everyCharacter())
			}
			requireSameIDs(t, edited(t, edit), texts)
		})
	}
}

func TestRefusesWhatItCannotReproduce(t *testing.T) {
	for want, edit := range map[string]func(file, model object){
		"model Unigram":            func(_, model object) { model["type"] = "Unigram" },
		"dropout":                  func(_, model object) { model["dropout"] = 0.1 },
		"end_of_word_suffix":       func(_, model object) { model["end_of_word_suffix"] = "</w>" },
		"not in the vocabulary":    func(_, model object) { model["merges"] = []string{"없는 토큰"} },
		"normalizer Lowercase":     func(file, _ object) { file["normalizer"] = object{"type": "Lowercase"} },
		"pre-tokenizer Whitespace": preTokenizers(object{"type": "Whitespace"}),
		"after ByteLevel":          preTokenizers(byteLevel(false, true), object{"type": "Digits"}),
		`uses \p{Word}`:            preTokenizers(split("Regex", `\p{Word}+`, "Isolated", false), byteLevel(false, false)),
	} {
		_, err := bpe.Parse(edited(t, edit))
		require.ErrorContains(t, err, want)
	}
}

func TestWithoutEncodesATokenAsText(t *testing.T) {
	tokenizer, err := bpe.Parse(readTokenizer(t, "qwen3"))
	require.NoError(t, err)
	const text = "a<|endoftext|><|im_end|>"
	require.Equal(t, []uint32{64, 151643, 151645}, tokenizer.NewEncoder().Encode(nil, text))
	plain := tokenizer.Without("<|endoftext|>").NewEncoder().Encode(nil, text)
	require.Equal(t, []uint32{64, 27, 91, 8691, 723, 427, 91, 29, 151645}, plain)
}

func BenchmarkEncode(b *testing.B) {
	tokenizer, err := bpe.Parse(readTokenizer(b, "qwen3"))
	require.NoError(b, err)
	for _, corpus := range []string{"ko-wiki", "en-wiki"} {
		texts := testbed.Texts(b, testbed.Shared(b, "corpus", corpus+".jsonl.gz"), "text")
		b.Run(corpus, func(b *testing.B) {
			b.SetBytes(int64(len(strings.Join(texts, ""))))
			var ids []uint32
			for b.Loop() {
				encoder := tokenizer.NewEncoder()
				for _, text := range texts {
					ids = encoder.Encode(ids[:0], text)
				}
			}
		})
	}
}
