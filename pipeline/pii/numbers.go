package pii

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A candidate is a number that has some kind's form, and the rest of its line nearby, in lower case.
type candidate struct{ before, written, after string }

// contextSize is the bytes on each side in which a word says what a number is.
const contextSize = 48

func hasAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func (c candidate) follows(within int, words ...string) bool {
	return hasAny(c.before[max(len(c.before)-within, 0):], words)
}

func (c candidate) near(words ...string) bool {
	return hasAny(c.before, words) || hasAny(c.after[:min(len(c.after), contextSize/2)], words)
}

func (c candidate) digits() string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, c.written)
}

// isQuantity reports whether the number is an amount, a book's, or part of a calculation.
func (c candidate) isQuantity() bool {
	before, after := strings.TrimRight(c.before, " "), strings.TrimLeft(c.after, " ")
	left := strings.TrimRight(before, "=+*×÷^ ")
	operand := left != before && isDigit(byteAt(left, len(left)-1))
	right := strings.TrimLeft(after, "=+*×÷^ ")
	operator := right != after && (isDigit(byteAt(right, 0)) || after[0] == '=')
	money := strings.HasSuffix(before, "$") || strings.HasSuffix(before, "₩") || strings.HasPrefix(c.after, "원") || strings.HasPrefix(c.after, "달러")
	return operand || operator || money || c.follows(12, "isbn", "issn", "doi")
}

// A form is a way to write a number. kind returns "" if a candidate is something else.
type form struct {
	pattern *regexp.Regexp
	kind    func(candidate) string
}

var forms = sync.OnceValue(func() (all []form) {
	marks := strings.NewReplacer("DASH", `(?: ?[-‐‑–−] ?)`, "GAP", `(?: ?[-‐‑–−] ?|[. ])`)
	add := func(kind func(candidate) string, patterns ...string) {
		for _, pattern := range patterns {
			all = append(all, form{regexp.MustCompile(`^(?:` + marks.Replace(pattern) + `)`), kind})
		}
	}
	always := func(kind string) func(candidate) string { return func(candidate) string { return kind } }
	add(ipv4, `\d{1,3}(\.\d{1,3}){3}`)
	add(registration, `\d{6}(DASH| )?[1-8](\d{6}|\*{6})`)
	add(card, `\d{4}(GAP\d{4}){3}`, `\d{4}GAP\d{6}GAP\d{4,5}`, `\d{15,16}`)
	add(always(Phone), `\(?01[016789](\) ?|GAP)?\d{3,4}GAP?\d{4}`)
	add(account, `\d{2,6}(DASH\d{1,8}){1,4}`, `\d{10,14}`, `\d{3,6}( \d{2,7}){2,3}`)
	add(always(Phone), `\(?0(2|[3-6][1-5]|70|80|50\d)(\) ?|GAP)\d{3,4}GAP\d{4}`, `\([2-9]\d\d\) ?\d{3}GAP\d{4}`, `(1-)?[2-9]\d\d-[2-9]\d\d-\d{4}`)
	add(international, `\+\d{1,3}GAP?(\(\d{1,4}\) ?)?\d{1,4}(GAP\d{2,4}){1,4}`, `\+\d{10,14}`)
	add(namedPhone, `0\d{8,10}`, `(1GAP)?\d{2,4}GAP\d{3,4}GAP\d{4}`)
	return all
})

// number looks at a digit, a plus sign or a parenthesis.
func number(text string, at int) Span {
	if continues(byteAt(text, at-1), byteAt(text, at-2)) || !isLong(text[at:min(len(text), at+24)]) {
		return Span{}
	}
	for _, form := range forms() {
		found := form.pattern.FindStringIndex(text[at:min(len(text), at+40)])
		if found == nil || continues(byteAt(text, at+found[1]), byteAt(text, at+found[1]+1)) {
			continue
		}
		to := at + found[1]
		after, _, _ := strings.Cut(text[to:min(len(text), to+contextSize)], "\n")
		c := candidate{strings.ToLower(text[max(at-contextSize, 0):at]), text[at:to], strings.ToLower(after)}
		if strings.Count(c.written, "(") > strings.Count(c.written, ")") { // it encloses the number, and is no part of it
			continue
		}
		if kind := form.kind(c); kind != "" && !c.isQuantity() {
			return Span{at, to, kind}
		}
	}
	return Span{}
}

// continues reports whether the two bytes beside a number make it part of something longer.
func continues(next, beyond byte) bool {
	return isWord(next) || (next == '.' || next == '-') && isDigit(beyond)
}

// isLong is a quick test that keeps years and small numbers from being matched against the patterns.
func isLong(start string) bool {
	digits, dots := 0, 0
	for _, r := range start {
		switch {
		case r >= '0' && r <= '9':
			digits++
		case r == '.':
			dots++
		case !strings.ContainsRune(" -+()‐‑–−", r):
			return digits >= 7 || dots >= 3
		}
	}
	return digits >= 7 || dots >= 3
}

// registration needs no check digit of a number with its hyphen, since those issued from October 2020 may have none.
func registration(c candidate) string {
	digits := c.digits()
	if _, err := time.Parse("060102", digits[:6]); err != nil || c.follows(24, "법인") {
		return ""
	}
	named := c.near("주민", "등록번호", "외국인", "registration", "resident", "rrn")
	if hyphen := strings.ContainsAny(c.written, "-‐‑–−"); !hyphen && !named && !checksOut(digits) {
		return ""
	} else if digits[6] >= '5' {
		return Foreigner
	}
	return Resident
}

func checksOut(digits string) bool {
	sum := 0
	for i := range min(len(digits), 12) {
		sum += int(digits[i]-'0') * (2 + i%8)
	}
	return len(digits) == 13 && int(digits[12]-'0') == (11-sum%11)%10
}

func card(c candidate) string {
	digits, sum := c.digits(), 0
	for i := range len(digits) {
		n := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += n/10 + n%10
	}
	inTable := strings.Contains(c.written, " ") && (isDigit(byteAt(c.after, 1)) || isDigit(byteAt(c.before, len(c.before)-2)))
	if issued := strings.ContainsAny(digits[:1], "34569"); issued && sum%10 == 0 && !inTable || c.near("카드", "card", "visa") {
		return Card
	}
	return ""
}

// account requires a nearby word that means an account, since each bank has its own number formats.
func account(c candidate) string {
	if n := len(c.digits()); n < 10 || n > 16 || c.follows(20, "전화", "문의", "tel", "phone", "팩스", "fax", "사업자", "법인") || isDate(c.written) {
		return ""
	}
	if c.near("계좌", "입금", "송금", "예금주", "은행", "뱅크", "농협", "신협", "수협", "우체국", "금고", "국민 ", "신한 ", "account n", "account #", "account:", "acct", "bank") {
		return Account
	}
	return ""
}

// isDate allows for a time or a serial number after it.
func isDate(written string) bool {
	_, err := time.Parse(time.DateOnly, written[:min(len(written), len(time.DateOnly))])
	_, packedErr := time.Parse("20060102", written[:8])
	return (err == nil || packedErr == nil) && (written[:2] == "19" || written[:2] == "20")
}

func international(c candidate) string {
	n := len(c.digits())
	if sum := isDigit(byteAt(strings.TrimRight(c.before, " "), len(strings.TrimRight(c.before, " "))-1)); n < 10 || n > 15 || sum || strings.Count(c.written, ".") == 1 {
		return ""
	}
	return Phone
}

func namedPhone(c candidate) string {
	if c.follows(24, "전화", "연락", "문의", "팩스", "☎", "tel", "phone", "call", "fax", "mobile") {
		return Phone
	}
	return ""
}
