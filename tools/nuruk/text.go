package main

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"nuruk/infra/human"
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

func times(n float64) string { return fmt.Sprintf("%.2f×", n) }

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

func hours(h float64) string {
	if h < 10 {
		return humanize.FtoaWithDigits(max(h, 0.01), 2)
	}
	return human.Number(int64(h))
}

func plural(n int, noun string) string { return english.Plural(n, noun, "") }

func bar(share float64) string { return strings.Repeat("█", int(math.Ceil(24*share))) }

// wrap breaks a line at spaces, or anywhere if it must, to a width on screen.
func wrap(line string, width int) (lines []string) {
	line = strings.ReplaceAll(line, "\t", "    ")
	for runewidth.StringWidth(line) > width {
		first := runewidth.Truncate(line, width, "")
		if space := strings.LastIndexByte(first, ' '); space > len(first)/2 {
			first = first[:space+1]
		}
		lines, line = append(lines, first), line[len(first):]
	}
	return append(lines, line)
}

// sideBySide prints two texts in columns, line against line if they have as many.
func sideBySide(w io.Writer, left, right string, width int) {
	a, b := strings.Split(left, "\n"), strings.Split(right, "\n")
	column := func(lines ...string) (wrapped []string) {
		for _, line := range lines {
			wrapped = append(wrapped, wrap(line, width)...)
		}
		return wrapped
	}
	show := func(a, b []string) {
		rows := max(len(a), len(b))
		a, b = append(a, make([]string, rows-len(a))...), append(b, make([]string, rows-len(b))...)
		for i := range rows {
			fmt.Fprintln(w, strings.TrimRight("  "+runewidth.FillRight(a[i], width)+" │ "+b[i], " "))
		}
	}
	if len(a) != len(b) {
		show(column(a...), column(b...))
		return
	}
	for i := range a {
		show(column(a[i]), column(b[i]))
	}
}

func unlessNil[T any](format string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(format, *value)
}
