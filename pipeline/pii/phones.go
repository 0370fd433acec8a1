package pii

import "strings"

// mobile is for a number with no separators, which could also be a binary one.
func mobile(c candidate) string {
	if strings.Trim(c.digits(), "01") == "" && namedPhone(c) == "" || accountWords.labels(c) {
		return ""
	}
	return Phone
}

func international(c candidate) string {
	before := strings.TrimRight(c.before, " ")
	isSum := isDigit(byteAt(before, len(before)-1))
	if n := len(c.digits()); n < 10 || n > 15 || isSum || strings.Count(c.written, ".") == 1 {
		return ""
	}
	return Phone
}

// bareLandline is for a number that has an area code, but not all its separators.
func bareLandline(c candidate) string {
	inBrackets := strings.HasSuffix(c.before, "(") && strings.HasPrefix(c.after, ")")
	if inBrackets || c.hasDashes() || contactWords.isNear(c) || phoneWords.isNear(c) {
		return Phone
	}
	return ""
}

func namedPhone(c candidate) string {
	if phoneWords.labels(c) || shortPhoneWords.labels(c) || phoneWords.precedes(c) && c.written[0] == '0' {
		return Phone
	}
	return ""
}

// localPhone is for a number with no area code, which only its label tells from a range.
func localPhone(c candidate) string {
	if phoneWords.labels(c) || shortPhoneWords.labels(c) && c.hasDashes() {
		return Phone
	}
	return ""
}
