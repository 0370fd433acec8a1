package bpe_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"

	"github.com/stretchr/testify/require"
)

// trained returns a tokenizer.json that starts from characters, with byte fallback.
func trained(t *testing.T, texts []string) []byte {
	args := []string{filepath.Join(t.TempDir(), "texts.json"), filepath.Join(t.TempDir(), "tokenizer.json")}
	data, err := json.Marshal(texts)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(args[0], data, 0o600))
	require.NoError(t, testbed.Python(t, testbed.Tokenizers()).Run(t.Context(), python.Command{Module: "testdata/train.py", Args: args}))
	data, err = os.ReadFile(args[1])
	require.NoError(t, err)
	return data
}

func TestSentencePieceShapesEqualHuggingFace(t *testing.T) {
	replace := func(kind, pattern, content string) object {
		return object{"type": "Replace", "pattern": object{kind: pattern}, "content": content}
	}
	normalizers := func(steps ...object) object { return object{"type": "Sequence", "normalizers": steps} }
	metaspace := func(scheme string, cuts bool) object {
		return object{"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": cuts}
	}
	shape := func(normalizer, preTokenizer any, edits ...func(file, model object)) func(file, model object) {
		return func(file, model object) {
			file["normalizer"], file["pre_tokenizer"] = normalizer, preTokenizer
			for _, edit := range edits {
				edit(file, model)
			}
		}
	}
	set := func(key string, value any) func(_, model object) { return func(_, model object) { model[key] = value } }
	added := func(normalized bool) func(file, _ object) {
		return func(file, _ object) {
			for i, content := range []string{"\n\n", "▁▁▁", "<table>", "<think>", "한국"} {
				file["added_tokens"] = append(file["added_tokens"].([]any), object{
					"id": 5000 + i, "content": content, "special": false,
					"lstrip": false, "rstrip": i == 3, "single_word": false, "normalized": normalized,
				})
			}
		}
	}
	spaces := replace("String", " ", "▁")
	llama := normalizers(object{"type": "Prepend", "prepend": "▁"}, spaces)
	cases := map[string]func(file, model object){
		"Llama 2":                    shape(llama, nil),
		"Llama 2, normalized tokens": shape(llama, nil, added(true)),
		"Gemma":                      shape(spaces, split("String", " ", "MergedWithPrevious", false), added(false)),
		"Metaspace first":            shape(nil, metaspace("first", false), added(false)),
		"Metaspace always":           shape(object{"type": "NFKC"}, metaspace("always", true), added(true)),
		"Metaspace never":            shape(nil, metaspace("never", true)),
		"Metaspace of old":           shape(nil, object{"type": "Metaspace", "replacement": "▁", "add_prefix_space": true}),
		"Metaspace after Replace":    shape(normalizers(replace("Regex", `\s{2,}`, "_"), replace("String", "-", "")), metaspace("first", true)),
		"Metaspace after Split": shape(nil, object{"type": "Sequence", "pretokenizers": []object{
			split("Regex", `\p{Hangul}+`, "Removed", false), {"type": "Digits", "individual_digits": true}, metaspace("first", true),
		}}),
		"fused unknowns":   shape(llama, nil, set("byte_fallback", false)),
		"single unknowns":  shape(llama, nil, set("byte_fallback", false), set("fuse_unk", false)),
		"no unknown token": shape(llama, nil, set("byte_fallback", false), set("unk_token", nil)),
		"missing bytes":    shape(llama, nil, func(_, model object) { delete(model["vocab"].(object), "<0xE1>") }),
		"ignore_merges":    shape(nil, metaspace("always", true), set("ignore_merges", true), set("merges", []any{})),
	}
	base := trained(t, append(testbed.Prose(1, 200), strings.Repeat("끝.    들여쓰기\n", 50)))
	texts := slices.Concat(randomTexts(3, 3000), testbed.Prose(2, 100), []string{"<s>a</s> b<s> c", "▁a ▁", " ", ""})
	for name, edit := range cases {
		t.Run(name, func(t *testing.T) { requireSameIDs(t, editedFrom(t, base, edit), texts) })
	}
}
