package bpe

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"nuruk/infra/unorm"
)

// normalizerUnicode is the version that Hugging Face's normalizers follow.
const normalizerUnicode = "9.0.0"

// A normalizer rewrites a text that is not empty. It also reports whether the result
// still starts where the text did, by Hugging Face's offsets, which Metaspace asks.
type normalizer func(text string) (_ string, sameStart bool)

// A pattern is what Split and Replace look for.
type pattern struct{ String, Regex string }

func (p pattern) compile() (finder, error) {
	if p.String != "" {
		return findString(p.String), nil
	}
	find, err := findRegex(p.Regex)
	if err != nil {
		return nil, fmt.Errorf("the pattern %q is not supported: %w", p.Regex, err)
	}
	return find, nil
}

// normalizerFile is the "normalizer" object of a tokenizer.json.
type normalizerFile struct {
	Type     string           `json:"type"`
	Sequence []normalizerFile `json:"normalizers"`
	Prepend  string           `json:"prepend"`
	Pattern  pattern          `json:"pattern"`
	Content  string           `json:"content"`
}

func (n normalizerFile) compile() (all []normalizer, err error) {
	keepingStart := func(rewrite func(string) string) []normalizer {
		return []normalizer{func(text string) (string, bool) { return rewrite(text), true }}
	}
	switch n.Type {
	case "":
		return nil, nil
	case "NFC":
		return keepingStart(unorm.NFC(normalizerUnicode).String), nil
	case "NFKC":
		return keepingStart(unorm.NFKC(normalizerUnicode).String), nil
	case "Prepend":
		return keepingStart(func(text string) string { return n.Prepend + text }), nil
	case "Replace":
		find, err := n.Pattern.compile()
		return []normalizer{replacer(find, n.Content)}, err
	case "Sequence":
		for _, step := range n.Sequence {
			more, err := step.compile()
			if err != nil {
				return nil, err
			}
			all = append(all, more...)
		}
		return all, nil
	}
	return nil, fmt.Errorf("normalizer %s is not supported", n.Type)
}

func replacer(find finder, content string) normalizer {
	return func(text string) (string, bool) {
		var out strings.Builder
		out.Grow(len(text) + len(text)/2)
		done, sameStart := 0, true
		find(text, func(start, end int) {
			if start == 0 { // a replacement takes the offset of the last character that it replaces
				sameStart = content != "" && utf8.RuneCountInString(text[:end]) == 1
			}
			out.WriteString(text[done:start])
			out.WriteString(content)
			done = end
		})
		out.WriteString(text[done:])
		return out.String(), sameStart
	}
}

// normalize applies all the tokenizer's normalizers.
func (t *Tokenizer) normalize(text string) (_ string, sameStart bool) {
	sameStart = true
	for _, normalize := range t.normalizers {
		if text == "" {
			break
		}
		var same bool
		text, same = normalize(text)
		sameStart = sameStart && same
	}
	return text, sameStart
}
