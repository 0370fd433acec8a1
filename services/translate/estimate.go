package translate

import (
	"strings"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/schemas/shard"
)

// Estimate returns about what it costs to translate a document, if no passage is
// tried twice, and a stand-in of the translation's size and script.
func (t translator) Estimate(doc shard.Document) (tokens llm.Tokens, translation string) {
	text := doc.Text
	// On news, Korean has 0.53 times the characters of English, and seven in ten are Hangul.
	word, ratio := "가나다 라마바사  ", 0.53
	if t.To == "en" {
		word, ratio = "some words", 1/ratio
	}
	tokens.Prompt = t.writer().PromptTokens(text)
	translation = strings.Repeat(word, 1+int(ratio*float64(utf8.RuneCountInString(text))/10))
	tokens.Completion = llm.Guess(translation)
	return tokens, translation
}
