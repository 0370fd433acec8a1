// Package human writes figures as people read them.
package human

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Number writes 1,234,567.
func Number[T int | int64 | uint64](n T) string { return humanize.Comma(int64(n)) }

// Bytes writes 1.5 GB.
func Bytes[T int | int64 | uint64](n T) string { return humanize.Bytes(uint64(n)) }

// Start truncates a text to a number of characters, and adds an ellipsis if it was longer.
func Start(text string, most int) string {
	if start := fmt.Sprintf("%.*s", most, text); start != text {
		return start + "…"
	}
	return text
}

// Percent writes a share as 12.5%.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Rough writes a count to three digits, as a recipe would: 1.5B.
func Rough(n int64) string {
	scaled, prefix := humanize.ComputeSI(float64(n))
	return fmt.Sprintf("%.3g%s", min(scaled, 999), strings.Replace(prefix, "G", "B", 1))
}

// Seconds writes a duration in its two largest units.
func Seconds(seconds float64) string {
	const day = 24 * time.Hour
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	case d < 2*day:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	}
}

// Counts writes "2 empty, 1,068 score".
func Counts(byName map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, Number(byName[name])+" "+name)
	}
	return strings.Join(parts, ", ")
}

// Printable escapes control characters, so that text from a corpus or a log cannot control the terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
