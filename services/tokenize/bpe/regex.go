package bpe

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// findRegex is the slow path, for a split pattern that has no scanner.
func findRegex(pattern string) (finder, error) {
	pinned, err := pinClasses(pattern)
	if err != nil {
		return nil, err
	}
	re, err := regexp2.Compile(pinned, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return nil, errors.New("the regex engine cannot read it")
	}
	if empty, _ := re.MatchString(""); empty {
		return nil, errors.New("it matches empty text")
	}
	return func(text string, found func(start, end int)) {
		runes := []rune(text)
		var atRune, atByte int
		offset := func(index int) int {
			for ; atRune < index; atRune++ {
				_, size := utf8.DecodeRuneInString(text[atByte:])
				atByte += size
			}
			return atByte
		}
		// The engine fails only on a limit of time or stack, and neither is set.
		for m, _ := re.FindRunesMatch(runes); m != nil; m, _ = re.FindNextMatch(m) {
			found(offset(m.RuneIndex), offset(m.RuneIndex+m.RuneLength))
		}
	}, nil
}

// pinClasses spells out a pattern's Unicode classes as Hugging Face's engine
// defines them, and refuses syntax that the two engines read differently.
func pinClasses(pattern string) (string, error) {
	var out strings.Builder
	inClass := false
	for rest := pattern; rest != ""; {
		if rest[0] != '\\' || len(rest) == 1 {
			if inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&")) {
				return "", errors.New("it nests or intersects character classes")
			}
			inClass = rest[0] == '[' || inClass && rest[0] != ']'
			out.WriteByte(rest[0])
			rest = rest[1:]
			continue
		}
		escape, name := rest[:2], ""
		switch rest[1] {
		case 's', 'S':
			name = "space"
		case 'd', 'D':
			name = "Nd"
		case 'p', 'P':
			escape = rest[:max(2, strings.IndexByte(rest, '}')+1)]
			// Oniguruma ignores the case of a name, and none of those in lower case is its own.
			name = strings.ToLower(strings.Trim(escape[2:], "{}"))
			name = strings.ToUpper(name[:min(1, len(name))]) + name[min(1, len(name)):]
		case 'w', 'W', 'b', 'B', 'h', 'H', 'R', 'X', 'K':
			return "", fmt.Errorf("it uses %s", escape)
		default:
			out.WriteString(escape)
			rest = rest[2:]
			continue
		}
		set := charSetNamed(name)
		if len(set) == 0 {
			return "", fmt.Errorf("it uses %s", escape)
		}
		if rest[1] < 'a' {
			set = set.complement()
		}
		var ranges strings.Builder
		for _, r := range set {
			fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, r[0], r[1])
		}
		if inClass {
			out.WriteString(ranges.String())
		} else {
			out.WriteString("[" + ranges.String() + "]")
		}
		rest = rest[len(escape):]
	}
	return out.String(), nil
}
