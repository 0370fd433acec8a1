package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Lists are the user's own. A zero one has no entry.
type Lists struct {
	URLs     BlockList
	Words    Words
	Patterns Patterns
}

// eachEntry calls take with each line of a list's file that is neither blank nor a comment, which starts with #.
func eachEntry(data []byte, take func(entry string) error) error {
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(decoded) {
		return errors.New("it is not UTF-8; save it again in that encoding")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(norm.NFC.String(string(decoded)))
	entries := 0
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		entries++
		if err := take(line); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if entries == 0 {
		return errors.New("it lists nothing")
	}
	return nil
}

// Words maps each start of a listed word, in lower case, to whether it is a whole one.
type Words map[string]bool

// ParseWords reads a word or a phrase from each line.
func ParseWords(data []byte) (Words, error) {
	words := Words{}
	return words, eachEntry(data, func(entry string) error {
		entry = plainWords(entry)
		for end := range entry {
			if _, known := words[entry[:end]]; !known {
				words[entry[:end]] = false
			}
		}
		words[entry] = true
		return nil
	})
}

func plainWords(text string) string { return strings.Join(strings.Fields(strings.ToLower(text)), " ") }

// Find returns the first listed word that a text has, or "". A Korean word is found inside others too,
// since particles and compounds have no space. One in Latin letters must stand alone.
func (w Words) Find(text string) string {
	if len(w) == 0 {
		return ""
	}
	text = plainWords(text)
	joined := func(at int) bool { return at > 0 && at < len(text) && isLatin(text[at-1]) && isLatin(text[at]) }
	for start := range text {
		for end := start; end < len(text) && !joined(start); {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
			whole, known := w[text[start:end]]
			if !known {
				break
			} else if whole && !joined(end) {
				return text[start:end]
			}
		}
	}
	return ""
}

func isLatin(c byte) bool { return c >= 'a' && c <= 'z' }

// Patterns match the lines that the user takes for boilerplate.
type Patterns []*regexp.Regexp

// ParsePatterns reads a regular expression from each line.
func ParsePatterns(data []byte) (patterns Patterns, err error) {
	err = eachEntry(data, func(entry string) error {
		pattern, err := regexp.Compile(entry)
		if err == nil && pattern.MatchString("") && pattern.MatchString("any line") {
			err = fmt.Errorf("%s matches every line", entry)
		}
		patterns = append(patterns, pattern)
		return err
	})
	return patterns, err
}

// without takes out the lines that a pattern matches, and appends them to removed.
func (p Patterns) without(text string, removed []string) (string, []string) {
	if p == nil {
		return text, removed
	}
	kept := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		matches := slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
		if matches {
			removed = append(removed, line)
		}
		return matches
	})
	return strings.Join(kept, "\n"), removed
}
