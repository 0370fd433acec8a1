package translate

import (
	"math"
	"regexp"
	"strings"

	"nuruk/pipeline/prose"
)

// check judges a translation against its source alone, and returns nil to keep
// it. No check reads meaning: a fluent mistranslation passes.
func check(source, translation, to string) *prose.Rejection {
	if translation == "" {
		return prose.Reject("empty", "the translation is empty")
	}
	from, into := prose.Measure(source), prose.Measure(translation)
	if len(from.Copied) > 0 && from.Letters < 16 && translation == source {
		return nil // a name or a label beside code, with nothing to translate
	}
	for _, next := range []func(source, translation prose.Text, to string) *prose.Rejection{
		checkEcho, checkRemarks, checkLoops, checkScripts, checkLanguage, checkLength, checkCode, checkNumbers,
	} {
		if rejected := next(from, into, to); rejected != nil {
			return rejected
		}
	}
	return nil
}

func checkEcho(source, translation prose.Text, _ string) *prose.Rejection {
	if source.Letters == translation.Letters && squeeze(source.Whole) == squeeze(translation.Whole) {
		return prose.Reject("echo", "the reply is the source")
	}
	return nil
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

var (
	// regret matches the words in a source that make an apology in its translation legitimate.
	regret = regexp.MustCompile(
		`(?i)sorry|apolog|regret|unfortunat|afraid|sadly|pardon|excuse|can(not|'t|’t)|could(n.t| not)|unable|difficult|\bAI\b|죄송|미안|유감|수 ?없|못|어렵`)

	language = regexp.MustCompile(`(?i)translat|interpret|render|번역|통역|옮[기긴겨겼]`)
)

// checkRemarks finds the model's own voice, which shows at the start or the end.
func checkRemarks(source, translation prose.Text, _ string) *prose.Rejection {
	start, end := prose.Head(translation.Whole, 200), prose.Tail(translation.Whole, 150)
	if refusal := prose.Refusal(start); refusal != "" && !regret.MatchString(prose.Head(source.Whole, 400)) {
		return prose.Reject("refusal", "the model refused: %q", refusal)
	}
	if prose.Mentions(start+end, "번역", "ranslat") && !language.MatchString(source.Whole) {
		return prose.Reject("preamble", "the model speaks of translating, and the source does not")
	}
	if strings.Count(translation.Whole, "\n") > strings.Count(source.Whole, "\n") && prose.Greeting(start) != "" {
		return prose.Reject("preamble", "the translation opens with %q", strings.TrimSpace(prose.Greeting(start)))
	}
	return nil
}

func checkLoops(source, translation prose.Text, _ string) *prose.Rejection {
	if prose.Looping(source.Prose, translation.Prose) {
		return prose.Reject("loop", "the translation repeats itself")
	}
	return nil
}

func checkScripts(source, translation prose.Text, _ string) *prose.Rejection {
	return prose.CheckScripts(source.Whole, translation.Whole)
}

// checkLanguage leaves room for names and technical terms: Hangul is three
// quarters of the letters in translated news, and far less in technical text.
// What those never have is English grammar, which shows a part left untranslated.
func checkLanguage(source, translation prose.Text, to string) *prose.Rejection {
	own, least := translation.Hangul, 0.3
	if to == "en" {
		own, least = translation.Latin, 0.9
	}
	if share := float64(own) / float64(max(translation.Letters, 1)); share < least {
		return prose.Reject("language", "only %.0f%% of the letters are in the script of %s", 100*share, to)
	}
	if left := grammarWords(translation.Prose); to == "ko" && left >= 4 && 4*left > grammarWords(source.Prose) {
		return prose.Reject("language", "part of it is still in English")
	}
	return nil
}

func grammarWords(sentences string) (n int) {
	for word := range prose.Words(sentences) {
		switch word {
		case "the", "a", "of", "and", "to", "in", "is", "are", "was", "that", "it", "for", "with", "on":
			n++
		}
	}
	return n
}

// checkLength catches summaries, omissions and answers. Korean has about 0.53
// times the characters of English, and the spread narrows as a text grows.
func checkLength(source, translation prose.Text, to string) *prose.Rejection {
	english, korean := source.Characters, translation.Characters
	if to == "en" {
		english, korean = korean, english
	}
	e, k := float64(english), float64(korean)
	if spread := math.Sqrt(e); k < min(0.48*e-1.7*spread, 0.39*e) || k > 0.7*e+4*spread {
		return prose.Reject("length", "%d characters of Korean against %d of English", korean, english)
	}
	return nil
}

// checkCode wants every span back. Indentation is part of a block of code;
// elsewhere spacing is free.
func checkCode(source, translation prose.Text, _ string) *prose.Rejection {
	if len(source.Copied) == 0 {
		return nil
	}
	plain := func(copied string) string {
		if strings.HasPrefix(copied, prose.Fence) {
			return copied
		}
		return squeeze(copied)
	}
	given, left := map[string]bool{}, map[string]int{}
	for _, copied := range source.Copied {
		given[plain(copied)] = true
	}
	novel := false
	for _, copied := range translation.Copied {
		left[plain(copied)]++
		novel = novel || !given[plain(copied)]
	}
	squeezed := squeeze(translation.Whole)
	for _, copied := range source.Copied {
		// A sentence may name a symbol once where the source did twice, but not as another.
		key := plain(copied)
		left[key]--
		if left[key] < 0 && (novel || !strings.Contains(squeezed, key)) {
			return prose.Reject("code", "%.60q was changed or left out", copied)
		}
	}
	return nil
}
