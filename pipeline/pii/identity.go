package pii

import (
	"regexp"
	"strings"
	"time"
)

// registration needs no check digit of a number with its hyphen, since those issued from October 2020 may have none.
func registration(c candidate) string {
	digits := c.digits()
	if _, err := time.Parse("060102", digits[:6]); err != nil || companyWords.isNearerThan(residentWords, c) {
		return ""
	}
	named := residentWords.isNear(c) || registerWords.precedes(c)
	if !c.hasDashes() && !named && !checksOut(digits) {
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

// licence takes a driving licence's number by its form alone only if it has all four groups.
func licence(c candidate) string {
	named := licenceWords.isNear(c)
	whole := strings.Count(c.written, "-") == 3 && !accountWords.isNear(c) && !bankWords.isNear(c)
	withRegion := strings.Count(c.written, "-") == 2 && regions.labels(c) && !accountWords.isNear(c)
	if named || whole || withRegion {
		return Licence
	}
	return ""
}

var (
	passportForm    = regexp.MustCompile(`^([A-Za-z]{1,2}\d{7,8}|[A-Za-z]\d{3}[A-Za-z]\d{4}|\d{9})\b`)
	newPassportForm = regexp.MustCompile(`^[MS]\d{3}[A-Z]\d{4}$`)
)

// passport looks at a digit, and the letters before it. Korean numbers since 2021 have a form of their own.
func passport(text string, at int) Span {
	if isDigit(byteAt(text, at-1)) || !isDigit(byteAt(text, at+1)) || !isDigit(byteAt(text, at+2)) || !isWord(byteAt(text, at+3)) ||
		!isDigit(byteAt(text, at+6)) {
		return Span{}
	}
	from, _ := widen(text, at, 2, isLetter)
	written := passportForm.FindString(text[from:min(len(text), from+12)])
	if written == "" || isWord(byteAt(text, from-1)) {
		return Span{}
	}
	c := candidateAt(text, from, from+len(written))
	named := passportWords.labels(c) || from < at && passportWords.isNear(c)
	if !named && (!newPassportForm.MatchString(written) || otherNumbers.precedes(c)) {
		return Span{}
	}
	return Span{from, from + len(written), Passport}
}
