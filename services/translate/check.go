package translate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A rejection is why a reply cannot be trained on.
type rejection struct{ reason, detail, reply string }

func (r *rejection) Error() string { return r.detail }

func reject(reason, format string, args ...any) *rejection {
	return &rejection{reason: reason, detail: fmt.Sprintf(format, args...)}
}

const tooLong = "too_long"

var (
	translatedTags = regexp.MustCompile(`(?is)<translated>(.*)</translated>`)

	// verbatim matches what a translation copies: code and formulas. As in
	// Pandoc, "$5 and $6" is no formula.
	verbatim  = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`" + `|\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\$[^\s$](?:[^$\n]*[^\s$])?\$\B`)
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	link      = regexp.MustCompile(`https?://[!-~]+`)

	// Numbers before these words are rightly rewritten: 2 million is 200만.
	numeral = regexp.MustCompile(`(?i)(\d+(?:[,.]\d+)*)[ -]?(million|billion|trillion|thousand|bn\b|[mk]\b|[만억조천])?`)

	preamble = regexp.MustCompile(`(?i)^\W*((sure|certainly|of course|okay)\b.{0,80}translat|here('s| is| are).{0,40}translat|` +
		`(korean |english )?translation\W*:|(다음은|아래는|물론|네,).{0,60}번역|(한국어 )?번역(문|본| 결과)?[*\s]*:)`)
	refusal = regexp.MustCompile(`(?i)\b(cannot|can't|unable to|won't) (translate|help with|assist|comply)|as an ai\b|` +
		`번역(을|은|이)? ?(할|해 ?드릴|제공할) 수 ?(가 )?없|(요청|부탁).{0,12}(드릴|응할|처리할) 수 없|(AI|인공지능) ?(언어 )?모델로서`)
	aboutTranslating = regexp.MustCompile(`(?i)translat|번역|\bAI\b|인공지능|request|요청`)
)

// check judges a translation against its source alone, and returns nil to keep it.
func check(source, translation, to string) *rejection {
	literally := aboutTranslating.MatchString(source) // such words then belong in the translation
	switch {
	case translation == "":
		return reject("empty", "the translation is empty")
	case slices.Equal(strings.Fields(source), strings.Fields(translation)):
		return reject("echo", "the reply is the source")
	case !literally && refusal.MatchString(translation):
		return reject("refusal", "the model refused: %q", refusal.FindString(translation))
	case !literally && preamble.MatchString(translation):
		return reject("preamble", "the translation opens with %q", preamble.FindString(translation))
	case loops(translation) && !loops(source):
		return reject("loop", "the translation repeats itself")
	}
	for _, next := range []func(source, translation, to string) *rejection{checkLanguage, checkHan, checkLength, checkCode, checkNumbers} {
		if rejected := next(source, translation, to); rejected != nil {
			return rejected
		}
	}
	return nil
}

// prose returns text without its code, formulas and links.
func prose(text string) string {
	return link.ReplaceAllString(verbatim.ReplaceAllString(text, " "), " ")
}

func count(text string, is func(rune) bool) (n int) {
	for _, r := range text {
		if is(r) {
			n++
		}
	}
	return n
}

func in(script *unicode.RangeTable) func(rune) bool {
	return func(r rune) bool { return unicode.Is(script, r) }
}

// checkLanguage leaves room for names and technical terms: Hangul is three
// quarters of the letters in translated news, and far less in technical text.
func checkLanguage(_, translation, to string) *rejection {
	script, least := unicode.Hangul, 0.3
	if to == "en" {
		script, least = unicode.Latin, 0.9
	}
	text := prose(translation)
	share := float64(count(text, in(script))) / float64(max(count(text, unicode.IsLetter), 1))
	if share < least {
		return reject("language", "only %.0f%% of the letters are in the script of %s", 100*share, to)
	}
	return nil
}

// checkHan finds Chinese or Japanese characters that the source does not have.
func checkHan(source, translation, _ string) *rejection {
	for _, r := range translation {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) && !strings.ContainsRune(source, r) {
			return reject("han", "%q is not in the source", r)
		}
	}
	return nil
}

// checkLength catches summaries and answers. Korean has 0.44 to 0.72 times the
// characters of English news, and a short passage varies more.
func checkLength(source, translation, to string) *rejection {
	english, korean := utf8.RuneCountInString(prose(source)), utf8.RuneCountInString(prose(translation))
	if to == "en" {
		english, korean = korean, english
	}
	const slack = 12
	if float64(korean+slack) < 0.36*float64(english) || float64(korean-slack) > 1.1*float64(english) {
		return reject("length", "%d characters of Korean against %d of English", korean, english)
	}
	return nil
}

func checkCode(source, translation, _ string) *rejection {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	squeezed := squeeze(translation)
	for _, span := range verbatim.FindAllString(source, -1) {
		// Indentation is part of a block of code; elsewhere spacing is free.
		if !strings.Contains(squeezed, squeeze(span)) || codeBlock.MatchString(span) && !strings.Contains(translation, span) {
			return reject("code", "%.60q was changed or left out", span)
		}
	}
	return nil
}

// checkNumbers lets one number in five go, since translators spell some out.
func checkNumbers(source, translation, _ string) *rejection {
	plain := func(number string) string { return strings.TrimLeft(strings.ReplaceAll(number, ",", ""), "0") }
	present := map[string]bool{"": true}
	scaled := false
	for _, match := range numeral.FindAllStringSubmatch(translation, -1) {
		present[plain(match[1])] = true
		scaled = scaled || match[2] != ""
	}
	var missing []string
	numbers := numeral.FindAllStringSubmatch(prose(source), -1)
	for _, match := range numbers {
		rewritten := match[2] != "" || scaled && len(plain(match[1])) > 3 && strings.HasSuffix(match[1], "00") // 30,000 is 3만
		if !present[plain(match[1])] && !rewritten {
			missing = append(missing, match[1])
		}
	}
	if 5*len(missing) > len(numbers) {
		return reject("numbers", "the translation lacks %s", strings.Join(missing[:min(len(missing), 5)], ", "))
	}
	return nil
}

// loops reports whether text has some words four times in a row, over at least
// 30 characters.
func loops(text string) bool {
	runes := []rune(text)
	for period := 1; period <= min(300, len(runes)/4); period++ {
		run := 0 // how many characters in a row equal the one a period before
		for i := period; i < len(runes); i++ {
			if run++; runes[i] != runes[i-period] {
				run = 0
			} else if run == max(3*period, 30) && slices.ContainsFunc(runes[i-period:i], unicode.IsLetter) {
				return true
			}
		}
	}
	return false
}
