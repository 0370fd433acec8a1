package pii

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A candidate is a number that has some kind's form, and the text on each side of it.
type candidate struct{ before, written, after string }

// contextSize is the bytes before a number in which a word can say what it is. Half as many count after it.
const contextSize = 56

func candidateAt(text string, from, to int) candidate {
	after, _, _ := strings.Cut(text[to:min(len(text), to+contextSize/2)], "\n")
	return candidate{text[max(from-contextSize, 0):from], text[from:to], after}
}

// A cue is words that say what a number is.
type cue struct{ anywhere, last, first func() *regexp.Regexp }

// cueOf takes words with | between, in which a word of Latin letters never matches a part of another.
func cueOf(korean, latin string) cue {
	words := `(?i:` + korean + `|(?:^|[^a-z])(?:` + latin + `)(?:\b|$))`
	compile := func(pattern string) func() *regexp.Regexp {
		return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	}
	const between = `(?i: ?(번호|주소|no\b|num(ber)?\b|#))?(은|는|이|가|로|으로| is| at| on| (me|us)( at| on)?)?[\s.:=,)\]>/|-]*[(\[]?`
	return cue{compile(words), compile(words + between + `$`), compile(`^[ (\[/,]*` + words)}
}

// labels reports whether one of the words comes just before the number.
func (q cue) labels(c candidate) bool { return q.last().MatchString(c.before) }

// precedes reports whether one of the words comes shortly before the number.
func (q cue) precedes(c candidate) bool { return q.anywhere().MatchString(c.before) }

// follows reports whether one of the words comes just after the number.
func (q cue) follows(c candidate) bool { return q.first().MatchString(c.after) }

func (q cue) isNear(c candidate) bool { return q.precedes(c) || q.anywhere().MatchString(c.after) }

// isNearerThan reports whether one of the words precedes the number, with none of another cue's between.
func (q cue) isNearerThan(other cue, c candidate) bool {
	found := q.anywhere().FindAllStringIndex(c.before, -1)
	return found != nil && !other.anywhere().MatchString(c.before[found[len(found)-1][1]:])
}

var (
	phoneWords = cueOf(`전화|연락처?|문의처?|팩스|전송|휴대폰|핸드폰|폰|직통|내선|예약|상담|사무실|자택|☎|☏|📞`,
		`tel|telephone|phone|ph|call|fax|mobile|cell|h\.?p|whatsapp|office|ring|dial`)
	shortPhoneWords = cueOf(`☎`, `t|f|m`)
	contactWords    = cueOf(`담당|주무관|접수|문자|통화|카톡`, `contact|text`)
	accountWords    = cueOf(`계좌|입금|송금|예금주|이체|통장|후원`, `account|acct|a/c|iban`)
	bankWords       = cueOf(`은행|뱅크|금고|농협|신협|수협|축협|우체국|증권`, `bank`)
	// These are also ordinary words and places, so they count only beside the number.
	bankNicknames = cueOf(`국민|신한|우리|하나|기업|외환|산업|씨티|제일|새마을|카뱅|케뱅|토뱅|토스|카카오|부산|대구|경남|광주|전북|제주`,
		`kb|nh|ibk|sc|keb|kdb|mg`)
	cardWords     = cueOf(`카드`, `card|visa|mastercard|amex|cc`)
	residentWords = cueOf(`주민|민번|외국인|거소|생년월일|실명`, `resident|rrn|ssn|jumin|alien|arc`)
	registerWords = cueOf(`등록 ?번호|등록증`, `registration`)
	companyWords  = cueOf(`법인|사업자|고유 ?번호`, `corporate|business`)
	passportWords = cueOf(`여권`, `passport`)
	licenceWords  = cueOf(`면허`, `licen[cs]e|dl`)
	regions       = cueOf(`서울|부산|경기|강원|충북|충남|전북|전남|경북|경남|제주|대구|인천|광주|대전|울산`, `seoul`)
	// These name numbers that are no one's own.
	otherNumbers = cueOf(`송장|주문|사건|특허|출원|승인|상품|모델|품번|부품|일련|이진수|바코드|코드`,
		`isbn(-?1[03])?|issn|doi|order|tracking|invoice|serial|sku|part|model|ref`)
	units = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ ?([mck]m|m|k?g|px|k?Hz|rpm|%)([^A-Za-z]|$)`) })
	// These are also the starts of ordinary words, so they count only after a number with no dashes.
	counters = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^ ?(원|달러|엔|유로|명([^의]|$)|개([^인]|$)|건|년|바이트|(?i:won|dollars|usd|krw|bytes)\b)`)
	})
)

func (c candidate) digits() string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, c.written)
}

func (c candidate) hasDashes() bool { return strings.Contains(c.written, "-") }

// isSomethingElse reports whether the number is an amount, a run of years, part of a calculation, or labelled as another kind.
func (c candidate) isSomethingElse() bool {
	before, after := strings.TrimRight(c.before, " "), strings.TrimLeft(c.after, " ")
	left := strings.TrimRight(before, "=+*×÷^ ")
	operand := left != before && isDigit(byteAt(left, len(left)-1))
	right := strings.TrimLeft(after, "=+*×÷^ ")
	operator := right != after && (isDigit(byteAt(right, 0)) || after[0] == '=')
	counted := !strings.ContainsAny(c.written, "-.") && c.written[0] != '0' && counters().MatchString(c.after)
	amount := strings.HasSuffix(before, "$") || strings.HasSuffix(before, "₩") || counted || units().MatchString(c.after)
	return operand || operator || amount || c.isYears() || otherNumbers.labels(c)
}

func (c candidate) isYears() bool {
	isNoYear := func(group string) bool { return len(group) != 4 || group < "1800" || group > "2100" }
	return !slices.ContainsFunc(strings.FieldsFunc(c.written, func(r rune) bool { return r < '0' || r > '9' }), isNoYear)
}

// isInTable reports whether a number with spaces in it has other numbers beside it.
func (c candidate) isInTable() bool {
	spaced := strings.Contains(c.written, " ") && !c.hasDashes()
	return spaced && (isDigit(byteAt(c.after, 1)) || isDigit(byteAt(c.before, len(c.before)-2)))
}
