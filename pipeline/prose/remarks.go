package prose

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	refusal = regexp.MustCompile(`(?i)^\W*(i('m| am)? (sorry|apologi[sz]e|can(no|')t|unable|won't)|sorry,|as an ai\b|` +
		`(죄송|미안|유감|안타깝).{0,70}(수 ?[가는]? ?없|어렵|못|않))|` +
		`(요청|부탁|내용|텍스트|콘텐츠).{0,30}((드릴|응할|처리할|제공할) 수 ?[가는]? ?없|(드리|응하|처리하|제공하)기[가는]? 어렵)|(AI|인공지능) ?(언어 )?(모델|어시스턴트)(로서|이[라므])`)
	greeting = regexp.MustCompile(
		`(?i)^\W*((sure|certainly|of course|okay|here('s| is| are)|below is)\b|물론|네[,.!]|알겠|다음은|아래는|요청하신|한국어)[^\n]{0,60}[:：!]\W*\n`)
)

// Refusal returns the words with which a text opens by refusing or apologizing, or "".
func Refusal(text string) string {
	start := Head(text, 200)
	if !Mentions(start, "없", "어렵", "못", "않", "모델", "어시", "I", "orry") { // the pattern is slow
		return ""
	}
	return refusal.FindString(start)
}

// Greeting returns a first line that only announces what follows, or "".
func Greeting(text string) string { return greeting.FindString(Head(text, 200)) }

// Mentions reports whether a text has any of some parts.
func Mentions(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// CheckScripts finds letters of a third script that the source does not have.
// Greek is left alone, since "alpha" may well become α.
func CheckScripts(source, reply string) *Rejection {
	for _, r := range reply {
		usual := r <= unicode.MaxASCII || IsHangul(r) || !unicode.IsLetter(r) ||
			unicode.In(r, unicode.Latin, unicode.Hangul, unicode.Greek, unicode.Common)
		switch {
		case usual && r != unicode.ReplacementChar, strings.ContainsRune(source, r):
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			return Reject("han", "%q is not in the source", r)
		default:
			return Reject("language", "%q is not in the source", r)
		}
	}
	return nil
}
