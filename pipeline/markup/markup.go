// Package markup tells a document's prose from its code, tables and other structure, a line at a time.
package markup

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind is what a line is.
type Kind int

// The kinds of line.
const (
	Prose Kind = iota
	// Blank has nothing but white space.
	Blank
	// Structure is a heading, a table's row, a directive, or a line with no letter, such as a rule.
	Structure
	// Code is in a fence, or looks like code, or is part of a document that is source code.
	Code
)

// Lines yields each line of a text, without its newline, and its kind.
func Lines(text string) iter.Seq2[string, Kind] {
	lines := strings.Split(text, "\n")
	kinds := make([]Kind, len(lines))
	var fence string
	code, others := 0, 0
	for i, line := range lines {
		trimmed := strings.TrimSpace(line)
		if fence != "" {
			kinds[i] = Code
			if strings.HasPrefix(trimmed, fence) {
				fence = ""
			}
			continue
		}
		if fence = fenceOf(trimmed, lines[i+1:]); fence != "" {
			kinds[i] = Code
			continue
		}
		switch kinds[i] = kindOf(trimmed); kinds[i] {
		case Code:
			code++
		case Prose:
			others++
		}
	}
	// Comments, docstrings and bare names read as prose, so a source file is known by its other lines.
	isSource := code >= 3 && 2*code >= others
	return func(yield func(string, Kind) bool) {
		for i, line := range lines {
			if isSource && kinds[i] == Prose {
				kinds[i] = Code
			}
			if !yield(line, kinds[i]) {
				return
			}
		}
	}
}

// fenceOf returns the delimiter of the block that a line opens, or "". People also draw rules with tildes,
// so those open a block only when they are three, as do dollars only when they are two, and a later line closes it.
func fenceOf(line string, rest []string) string {
	if strings.HasPrefix(line, "```") && !strings.Contains(strings.TrimLeft(line, "`"), "`") {
		return "```"
	}
	const longest = 200 // which also keeps the time linear
	closes := func(other string) bool { return strings.TrimSpace(other) == line }
	if (line == "~~~" || line == "$$") && slices.ContainsFunc(rest[:min(len(rest), longest)], closes) {
		return line
	}
	return ""
}

var (
	headingOrDirective = regexp.MustCompile(
		`^(#{1,6} \S|(= ?){1,6}[^=]+( ?=){1,6}$|\\(begin|end|item|hline|centering)\b|:\w+:|:::|\.\. \w+::|\{[{%])`)
	// statement is tried on lines that start in ASCII, and not with a capital, as a sentence would.
	statement = regexp.MustCompile(`^(` + strings.Join([]string{
		`(import|package|using|use) [\w."<({*]\S*( as \w+|(, \w+)+| from \S+)?$`,
		`from [\w.]+ import `,
		`#(include|define|ifn?def|endif|pragma|!)`,
		`(def|class|if|elif|for|while|with|except|case) .*:$`,
		`(else|try|finally|except|default):$`,
		`(return|raise|yield)( \S+)?$`,
		`(pass|break|continue|end|fi|done|esac|else|then|do)$`,
		`@?[\w.]+\(.*[),]?$`,
		`[\w.\[\]"']+(, \w+)* (:=|[-+*|]?=) `,
		`</?[a-z][^<>]*>$`,
		`"[\w-]+": `,
	}, "|") + `)`)
)

func kindOf(line string) Kind {
	switch {
	case line == "":
		return Blank
	case !strings.ContainsFunc(line, unicode.IsLetter), len(line) > 1 && line[0] == '|' && line[len(line)-1] == '|':
		return Structure
	case strings.IndexByte(`#=\:.{`, line[0]) >= 0 && headingOrDirective.MatchString(line):
		return Structure
	case line[0] >= utf8.RuneSelf || unicode.IsUpper(rune(line[0])) && line[len(line)-1] != '{' || len(line) > 200:
		return Prose
	case strings.IndexByte(";{}", line[len(line)-1]) >= 0, statement.MatchString(line):
		return Code
	}
	return Prose
}
