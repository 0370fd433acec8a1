package translate

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A rejection is why a reply cannot be trained on.
type rejection struct{ reason, detail, reply string }

func (r *rejection) Error() string { return r.detail }

func reject(reason, format string, args ...any) *rejection {
	return &rejection{reason: reason, detail: fmt.Sprintf(format, args...)}
}

// check judges a translation against its source alone, and returns nil to keep
// it. No check reads meaning: a fluent mistranslation passes.
func check(source, translation, to string) *rejection {
	if translation == "" {
		return reject("empty", "the translation is empty")
	}
	from, into := measure(source), measure(translation)
	if len(from.copied) > 0 && from.letters < 16 && translation == source {
		return nil // a name or a label beside code, with nothing to translate
	}
	for _, next := range []func(source, translation text, to string) *rejection{
		checkEcho, checkRemarks, checkLoops, checkScripts, checkLanguage, checkLength, checkCode, checkNumbers,
	} {
		if rejected := next(from, into, to); rejected != nil {
			return rejected
		}
	}
	return nil
}

func checkEcho(source, translation text, _ string) *rejection {
	if source.letters == translation.letters && squeeze(source.whole) == squeeze(translation.whole) {
		return reject("echo", "the reply is the source")
	}
	return nil
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

var (
	refusal = regexp.MustCompile(`(?i)^\W*(i('m| am)? (sorry|apologi[sz]e|can(no|')t|unable|won't)|sorry,|as an ai\b|` +
		`(죄송|미안|유감|안타깝).{0,70}(수 ?[가는]? ?없|어렵|못|않))|` +
		`(요청|부탁|내용|텍스트|콘텐츠).{0,30}((드릴|응할|처리할|제공할) 수 ?[가는]? ?없|(드리|응하|처리하|제공하)기[가는]? 어렵)|(AI|인공지능) ?(언어 )?(모델|어시스턴트)(로서|이[라므])`)
	// regret matches the words in a source that make an apology in its translation legitimate.
	regret = regexp.MustCompile(
		`(?i)sorry|apolog|regret|unfortunat|afraid|sadly|pardon|excuse|can(not|'t|’t)|could(n.t| not)|unable|difficult|\bAI\b|죄송|미안|유감|수 ?없|못|어렵`)

	greeting = regexp.MustCompile(
		`(?i)^\W*((sure|certainly|of course|okay|here('s| is| are)|below is)\b|물론|네[,.!]|알겠|다음은|아래는|요청하신|한국어)[^\n]{0,60}[:：!]\W*\n`)
	language = regexp.MustCompile(`(?i)translat|interpret|render|번역|통역|옮[기긴겨겼]`)
)

// checkRemarks finds the model's own voice, which shows at the start or the end.
func checkRemarks(source, translation text, _ string) *rejection {
	start, end := head(translation.whole, 200), tail(translation.whole, 150)
	if mentions(start, "없", "어렵", "못", "않", "모델", "어시", "I", "orry") && refusal.MatchString(start) &&
		!regret.MatchString(head(source.whole, 400)) {
		return reject("refusal", "the model refused: %q", refusal.FindString(start))
	}
	if mentions(start+end, "번역", "ranslat") && !language.MatchString(source.whole) {
		return reject("preamble", "the model speaks of translating, and the source does not")
	}
	if strings.Count(translation.whole, "\n") > strings.Count(source.whole, "\n") && greeting.MatchString(start) {
		return reject("preamble", "the translation opens with %q", strings.TrimSpace(greeting.FindString(start)))
	}
	return nil
}

func mentions(s string, any ...string) bool {
	return slices.ContainsFunc(any, func(part string) bool { return strings.Contains(s, part) })
}

func checkLoops(source, translation text, _ string) *rejection {
	if looping(source.prose, translation.prose) {
		return reject("loop", "the translation repeats itself")
	}
	return nil
}

// checkScripts finds letters of a third script that the source does not have.
// Greek is left alone, since "alpha" may well become α.
func checkScripts(source, translation text, _ string) *rejection {
	for _, r := range translation.whole {
		switch {
		case r <= unicode.MaxASCII || isHangul(r) || !unicode.IsLetter(r) && r != unicode.ReplacementChar:
		case r != unicode.ReplacementChar && unicode.In(r, unicode.Latin, unicode.Hangul, unicode.Greek, unicode.Common) || strings.ContainsRune(source.whole, r):
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			return reject("han", "%q is not in the source", r)
		default:
			return reject("language", "%q is not in the source", r)
		}
	}
	return nil
}

// checkLanguage leaves room for names and technical terms: Hangul is three
// quarters of the letters in translated news, and far less in technical text.
// What those never have is English grammar, which shows a part left untranslated.
func checkLanguage(source, translation text, to string) *rejection {
	own, least := translation.hangul, 0.3
	if to == "en" {
		own, least = translation.latin, 0.9
	}
	if share := float64(own) / float64(max(translation.letters, 1)); share < least {
		return reject("language", "only %.0f%% of the letters are in the script of %s", 100*share, to)
	}
	if left := grammarWords(translation.prose); to == "ko" && left >= 4 && 4*left > grammarWords(source.prose) {
		return reject("language", "part of it is still in English")
	}
	return nil
}

func grammarWords(prose string) (n int) {
	for word := range words(prose) {
		switch word {
		case "the", "a", "of", "and", "to", "in", "is", "are", "was", "that", "it", "for", "with", "on":
			n++
		}
	}
	return n
}

// checkLength catches summaries, omissions and answers. Korean has about 0.53
// times the characters of English, and the spread narrows as a text grows.
func checkLength(source, translation text, to string) *rejection {
	english, korean := source.characters, translation.characters
	if to == "en" {
		english, korean = korean, english
	}
	e, k := float64(english), float64(korean)
	if spread := math.Sqrt(e); k < min(0.48*e-1.7*spread, 0.39*e) || k > 0.7*e+4*spread {
		return reject("length", "%d characters of Korean against %d of English", korean, english)
	}
	return nil
}

// checkCode wants every span back. Indentation is part of a block of code;
// elsewhere spacing is free.
func checkCode(source, translation text, _ string) *rejection {
	if len(source.copied) == 0 {
		return nil
	}
	plain := func(copied string) string {
		if strings.HasPrefix(copied, fence) {
			return copied
		}
		return squeeze(copied)
	}
	given, left := map[string]bool{}, map[string]int{}
	for _, copied := range source.copied {
		given[plain(copied)] = true
	}
	novel := false
	for _, copied := range translation.copied {
		left[plain(copied)]++
		novel = novel || !given[plain(copied)]
	}
	squeezed := squeeze(translation.whole)
	for _, copied := range source.copied {
		// A sentence may name a symbol once where the source did twice, but not as another.
		key := plain(copied)
		left[key]--
		if left[key] < 0 && (novel || !strings.Contains(squeezed, key)) {
			return reject("code", "%.60q was changed or left out", copied)
		}
	}
	return nil
}
