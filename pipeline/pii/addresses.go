package pii

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// email looks around an @. The domain must end in a real one, which leaves W@x.weight and logo@2x.png alone.
func email(text string, at int) Span {
	from, _ := widen(text, at, 64, func(c byte) bool { return isWord(c) || strings.IndexByte(".%+-", c) >= 0 })
	_, to := widen(text, at, 253, func(c byte) bool { return isDigit(c) || isLetter(c) || c == '.' || c == '-' })
	name := strings.TrimLeft(text[from:at], ".+-")
	if dots := strings.LastIndex(name, ".."); dots >= 0 {
		name = name[dots+2:]
	}
	domain, _, _ := strings.Cut(text[at+1:to], "..")
	domain = strings.TrimRight(domain, ".-")
	// A sentence may follow with no space.
	for dot := strings.LastIndexByte(domain, '.'); dot > 0 && name != "" && name != "git"; dot = strings.LastIndexByte(domain, '.') {
		if _, real := publicsuffix.PublicSuffix("a" + strings.ToLower(domain[dot:])); real && byteAt(text, at+1+len(domain)) != '(' ||
			real && len(name) > 2 {
			return Span{at - len(name), at + 1 + len(domain), Email}
		}
		domain = domain[:dot]
	}
	return Span{}
}

func isHex(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 6 }

// ipv6 looks around a colon, for an address in the ranges that are in use.
func ipv6(text string, at int) Span {
	from, _ := widen(text, at, 5, isHex)
	if at-from != 4 || isWord(byteAt(text, from-1)) {
		return Span{}
	}
	_, to := widen(text, at, 40, func(c byte) bool { return isHex(c) || c == ':' })
	written := strings.TrimRight(text[from:to], ":")
	address, err := netip.ParseAddr(written)
	if err != nil || strings.Count(written, ":") < 3 || isWord(byteAt(text, from+len(written))) ||
		!strings.ContainsRune("2fF", rune(written[0])) ||
		address.IsMulticast() {
		return Span{}
	}
	return Span{from, from + len(written), IP}
}

var (
	versionWords = cueOf(`버전|빌드|펌웨어|§|==`, `version|ver|v|build|release|firmware|section|clause|oid|ec`)
	sectionWords = cueOf(`버전|절|항|장|조`, `section`)
	addressWords = cueOf(`아이피|주소|서버|접속|게이트웨이|://|@`, `ip|ipv4|address|host|server|nameserver|dns|ping|gateway`)
)

// ipv4 takes small numbers for a version or a section, unless the text speaks of an address.
func ipv4(c candidate) string {
	address, err := netip.ParseAddr(c.written)
	if err != nil || address.IsLoopback() || c.written[0] == '0' || address.As4()[0] >= 224 {
		return ""
	}
	parts := address.As4()
	isSmall := parts[0] < 32 && slices.Max(parts[1:3]) < 32
	switch {
	case versionWords.labels(c), sectionWords.follows(c) && isSmall, strings.HasPrefix(c.after, " 버전"):
		return ""
	case strings.HasSuffix(c.before, "/") && isLetter(byteAt(c.before, len(c.before)-2)): // a program and its version
		return ""
	case isSmall && !addressWords.labels(c):
		return ""
	}
	return IP
}
