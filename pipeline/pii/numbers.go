package pii

import (
	"regexp"
	"strings"
	"sync"
)

// A form is a way to write a number. kind returns "" if a candidate is something else.
type form struct {
	pattern *regexp.Regexp
	kind    func(candidate) string
}

const landline = `\(?0(2|[3-6][1-5]|70|80|50\d)(\) ?-?|GAP|/)\d{3,4}(GAP|/)\d{4}`

func compile(pattern string) *regexp.Regexp {
	marks := strings.NewReplacer("DASH", `(?: ?- ?)`, "GAP", `(?: ?[-.·_] ?| )`)
	return regexp.MustCompile(`^(?:` + marks.Replace(pattern) + `)`)
}

// forms are tried in order.
var forms = sync.OnceValue(func() (all []form) {
	add := func(kind func(candidate) string, patterns ...string) {
		for _, pattern := range patterns {
			all = append(all, form{compile(pattern), kind})
		}
	}
	always := func(kind string) func(candidate) string { return func(candidate) string { return kind } }
	add(ipv4, `\d{1,3}(\.\d{1,3}){3}`)
	add(licence, `(1[1-9]|2[0-8])GAP\d\dGAP\d{6}GAP\d\d`, `\d\dDASH\d{6}DASH\d\d`, `(1[1-9]|2[0-8])\d{10}`)
	add(registration, `\d{6}(DASH| )?[1-8](\d{6}|[*xX]{6})`)
	add(card, `\d{4}(GAP\d{4}){3}`, `\d{4}GAP\d{6}GAP\d{4,5}`, `\d{15,16}`, `\d{4}GAP[\d*]{4}GAP\*{4}GAP\d{4}`)
	add(always(Phone), `\(?01[016789](\) ?-?|GAP|[/~])\d{3,4}(GAP|[/~])?\d{4}`,
		`\(?82\)?GAP(\(0\) ?|0)?(1[016789]|2|[3-6][1-5]|70)GAP\d{3,4}GAP\d{4}`)
	add(mobile, `(0|82)10\d{4}GAP?\d{4}`, `01[16789]\d{7,8}`)
	add(account, `\d{2,8}(DASH\d{1,8}){1,4}`, `\d{10,14}`, `\d{3,6}([ .]\d{2,7}){2,3}`)
	add(always(Phone), landline, `\([2-9]\d\d\) ?\d{3}GAP\d{4}`, `(1-)?[2-9]\d\d-[2-9]\d\d-\d{4}`)
	add(international, `\(?\+\d{1,3}\)?GAP?(\(\d{1,4}\) ?)?\d{1,4}(GAP\d{2,8}){1,4}`, `\+\d{10,14}`)
	add(bareLandline, `0(2|[3-6][1-5]|70|50\d)-?[2-9]\d{2,3}-?\d{4}`)
	add(namedPhone, `0\d{8,10}`, `[2-9]\d{9}`, `(1GAP)?\d{2,4}GAP\d{3,4}GAP\d{4}`, `0\d{3,4} \d{3} ?\d{3}`)
	add(localPhone, `[2-9]\d{2,3}(DASH|\.)\d{4}`)
	return all
})

// number looks at a digit, a plus sign or a parenthesis.
func number(text string, at int) Span {
	if isDigit(byteAt(text, at-1)) || !isLong(text[at:min(len(text), at+24)]) || !startsAlone(text, at) {
		return Span{}
	}
	for _, form := range forms() {
		found := form.pattern.FindStringIndex(text[at:min(len(text), at+40)])
		if found == nil || continues(byteAt(text, at+found[1]), byteAt(text, at+found[1]+1)) {
			continue
		}
		c := candidateAt(text, at, at+found[1])
		if strings.Count(c.written, "(") > strings.Count(c.written, ")") { // it encloses the number, and is no part of it
			continue
		}
		if kind := form.kind(c); kind != "" && !c.isSomethingElse() {
			return Span{at, at + found[1], kind}
		}
	}
	return Span{}
}

var (
	// touchingLabel is a label that ends in a Latin letter.
	touchingLabel = regexp.MustCompile(`(?i)(^|[^a-z\d])(tel|fax|phone|mobile|cell|call|h\.?p|c\.?p|no|ip|kb|nh|ibk|[tfm])$`)
	listItem      = regexp.MustCompile(`(^|[^\w.-])\d{1,2}\.$`)
	dashedNumber  = regexp.MustCompile(`^(0\d{1,2}-\d{3,4}-|\d{6}-\d{7})`)
)

// startsAlone reports whether a number is not the rest of something longer. It may touch its label, or the number of a list's item.
func startsAlone(text string, at int) bool {
	before := text[max(at-10, 0):at]
	return !continues(byteAt(text, at-1), byteAt(text, at-2)) ||
		touchingLabel.MatchString(before) ||
		listItem.MatchString(before) && dashedNumber.MatchString(text[at:])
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
		case !strings.ContainsRune(" -+()/~*·_", r):
			return digits >= 7 || dots >= 3
		}
	}
	return digits >= 7 || dots >= 3
}
