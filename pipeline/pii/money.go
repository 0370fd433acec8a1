package pii

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

func card(c candidate) string {
	digits, sum := c.digits(), 0
	for i := range len(digits) {
		n := int(digits[len(digits)-1-i]-'0') << (i % 2)
		sum += n/10 + n%10
	}
	if !strings.ContainsAny(digits[:1], "234569") || c.isInTable() && !cardWords.labels(c) {
		return ""
	}
	if sum%10 == 0 && digits[0] != '2' || cardWords.isNear(c) || strings.Contains(c.written, "*") {
		return Card
	}
	return ""
}

var landlineForm = sync.OnceValue(func() *regexp.Regexp { return compile(landline + `$`) })

// account requires a word that means an account or a bank, since each bank has its own number formats.
func account(c candidate) string {
	digits := c.digits()
	if len(digits) < 10 || len(digits) > 16 || isDate(c.written) || companyWords.labels(c) || phoneWords.labels(c) {
		return ""
	}
	besideBank := bankWords.labels(c) || bankWords.follows(c) || bankNicknames.labels(c)
	switch {
	case accountWords.labels(c):
		return Account
	case landlineForm().MatchString(c.written), strings.HasSuffix(digits, "000000"), c.isInTable():
		return ""
	case besideBank, accountWords.isNear(c) && (c.hasDashes() || !strings.Contains(c.written, " ")):
		return Account
	case len(c.written)-len(digits) >= 2 && !strings.Contains(c.written, " ") && (bankWords.isNear(c) || bankNicknames.follows(c)) && !companyWords.precedes(c):
		return Account
	}
	return ""
}

var ibanForm = regexp.MustCompile(`^[A-Z]{2}\d\d( ?[A-Z\d]{4}){2,7}( ?[A-Z\d]{1,3})?\b`)

// iban looks at a digit, and the country's two letters before it.
func iban(text string, at int) Span {
	if !isLetter(byteAt(text, at-1)) || !isLetter(byteAt(text, at-2)) || isWord(byteAt(text, at-3)) {
		return Span{}
	}
	from := at - 2
	written := ibanForm.FindString(text[from:min(len(text), from+44)])
	plain := strings.ReplaceAll(written, " ", "")
	if len(plain) < 15 {
		return Span{}
	}
	// It is valid if it leaves 1 when divided by 97, with its start moved to its end and each letter read as a number.
	remainder := int64(0)
	for _, r := range plain[4:] + plain[:4] {
		value, _ := strconv.ParseInt(string(r), 36, 0)
		if value >= 10 {
			remainder *= 10
		}
		remainder = (10*remainder + value) % 97
	}
	if remainder != 1 && !accountWords.labels(candidateAt(text, from, from+len(written))) {
		return Span{}
	}
	return Span{from, from + len(written), Account}
}

// isDate allows for a time or a serial number after it.
func isDate(written string) bool {
	_, err := time.Parse(time.DateOnly, written[:min(len(written), len(time.DateOnly))])
	_, packedErr := time.Parse("20060102", written[:8])
	return (err == nil || packedErr == nil) && (written[:2] == "19" || written[:2] == "20")
}
