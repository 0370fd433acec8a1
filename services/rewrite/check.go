package rewrite

import (
	"slices"
	"strings"

	"nuruk/infra/llm"
	"nuruk/infra/unorm"
	"nuruk/pipeline/prose"
)

// A checker judges the replies about one document. No check reads meaning: a fluent invention passes.
type checker struct {
	// language is the one that is wanted. Only Korean and English are checked.
	language string
	// builtIn says that the prompt is nuruk's, which asks for a new text and nothing else.
	builtIn bool
}

// read returns the new text in a reply, if it passes the checks.
func (c checker) read(source string, reply llm.Reply) (string, *prose.Rejection) {
	if rejected := prose.CheckFinish(source, reply); rejected != nil {
		return "", rejected
	}
	text := unorm.Text(reply.Text)
	if c.builtIn {
		text = strings.TrimPrefix(text, prose.Greeting(text))
	}
	text = strings.TrimSpace(text)
	from, into := prose.Measure(source), prose.Measure(text)
	switch refusal := prose.Refusal(text); {
	case text == "":
		return "", prose.Reject("form", "the reply has no text")
	case refusal != "" && prose.Refusal(source) == "":
		return "", prose.Reject("refusal", "the model refused: %q", refusal)
	case c.builtIn && slices.Equal(strings.Fields(source), strings.Fields(text)):
		return "", prose.Reject("echo", "the reply is the source")
	case prose.Looping(from.Prose, into.Prose):
		return "", prose.Reject("loop", "the reply repeats itself")
	}
	return text, c.checkLanguage(from, into)
}

// The least share of a text's letters that are in the script of its language. Korean leaves room for technical terms.
const leastHangul, leastLatin = 0.3, 0.9

func shareOf(letters int, text prose.Text) float64 {
	return float64(letters) / float64(max(text.Letters, 1))
}

// languageOf returns "" for a text that is in the script of neither Korean nor English.
func languageOf(text prose.Text) string {
	switch {
	case shareOf(text.Latin, text) >= leastLatin:
		return english
	case shareOf(text.Hangul, text) > 1-leastLatin:
		return korean
	}
	return ""
}

func (c checker) checkLanguage(from, into prose.Text) *prose.Rejection {
	var share, least float64
	switch c.language {
	case korean:
		share, least = shareOf(into.Hangul, into), leastHangul
		if languageOf(from) == korean { // a text that is full of technical terms may stay so
			least = min(least, shareOf(from.Hangul, from)/2)
		}
	case english:
		share, least = shareOf(into.Latin, into), leastLatin
	default:
		return nil
	}
	if share < least {
		return prose.Reject("language", "only %.0f%% of the letters are in the script of %s", 100*share, c.language)
	}
	return prose.CheckScripts(from.Whole, into.Whole)
}
