package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
)

// A table aligns columns by their width on screen, which is two for Hangul.
type table [][]string

// newTable aligns to the right, but for the headings that start with "<".
func newTable(headings ...string) *table { return &table{headings} }

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// print leaves out the columns that are empty.
func (t *table) print(w io.Writer) {
	rows := *t
	lines := make([]string, len(rows))
	for column, heading := range rows[0] {
		heading, left := strings.CutPrefix(heading, "<")
		width := 0
		for _, row := range rows[1:] {
			width = max(width, runewidth.StringWidth(row[column]))
		}
		if width == 0 {
			continue
		}
		fill := runewidth.FillLeft
		if left {
			fill = runewidth.FillRight
		}
		for i, row := range rows {
			cell := row[column]
			if i == 0 {
				cell = heading
			}
			lines[i] += "  " + fill(cell, max(width, len(heading)))
		}
	}
	for _, line := range lines {
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

func number[T int | int64 | uint64](n T) string { return humanize.Comma(int64(n)) }
func percent(share float64) string              { return fmt.Sprintf("%.1f%%", 100*share) }
func times(n float64) string                    { return fmt.Sprintf("%.2f×", n) }

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func unlessZero[T int64 | float64](value T, format func(T) string) string {
	if value == 0 {
		return ""
	}
	return format(value)
}

// some lists the first few names, and counts the rest.
func some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// printable keeps text from a corpus from steering the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./-]+$`)

// shellWord quotes s for a command that users will copy.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
