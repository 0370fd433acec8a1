package translate

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"nuruk/pipeline/prose"
)

// checkNumbers compares by value, so that "2.5 million" may be "250만" but not
// "25만". Translators spell out some numbers and put others into digits, so it
// takes one that is gone where another is new, or the loss of many.
func checkNumbers(source, translation prose.Text, to string) *prose.Rejection {
	sourceLines, ownLines := lines(source.Prose), lines(translation.Prose)
	aligned := len(sourceLines) == len(ownLines)
	if !aligned {
		sourceLines, ownLines = []string{source.Prose}, []string{translation.Prose}
	}
	written := quantities(translation.Prose)
	var given int
	var lost []quantity
	for i, line := range ownLines {
		from := quantities(sourceLines[i])
		given += len(from)
		missing, added := unmatched(from, quantities(line))
		for _, q := range missing {
			if q.written == "00" || to == "en" && q.values[0] <= 10 || spelledIn(line, q) { // 04:00 may be "4시", and "1위" may be "top"
				continue
			}
			elsewhere := slices.ContainsFunc(written, q.equals)
			for _, novel := range added {
				if q.resembles(novel) && (aligned || !elsewhere) ||
					!elsewhere && novel.values[0] >= 10 && !spelledIn(sourceLines[i], novel) {
					return prose.Reject("numbers", "%s has become %s", q.written, novel.written)
				}
			}
			if !elsewhere && q.values[0] != 0 {
				lost = append(lost, q)
			}
		}
		if len(added) > 0 && to == "ko" && aligned {
			if rejected := checkSpelled(sourceLines[i], line, added); rejected != nil {
				return rejected
			}
		}
	}
	for _, q := range lost {
		if unspellable := q.values[0] > 100 && math.Mod(q.values[0], 100) != 0; unspellable || 5*len(lost) > given {
			return prose.Reject("numbers", "the translation lacks %s", q.written)
		}
	}
	return nil
}

// checkSpelled finds "seven" or "July" written as other digits.
func checkSpelled(source, translation string, added []quantity) *prose.Rejection {
	for _, novel := range added {
		if novel.values[0] <= 1 || spelledIn(source, novel) || slices.ContainsFunc(quantities(source), novel.equals) {
			continue
		}
		for word := range prose.Words(source) {
			q := quantity{word, []float64{englishValues[strings.ToLower(word)]}}
			if q.values[0] > 1 && q.values[0] < 100 && novel.values[0] < 100 && !spelledIn(translation, q) &&
				!slices.ContainsFunc(quantities(translation), q.equals) {
				return prose.Reject("numbers", "%s has become %s", word, novel.written)
			}
		}
	}
	return nil
}

func lines(s string) []string {
	return slices.DeleteFunc(strings.Split(s, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
}

// resembles reports whether one could be a slip for the other: they have as many digits.
func (q quantity) resembles(other quantity) bool {
	digits := func(value float64) int { return len(strconv.FormatFloat(value, 'f', -1, 64)) }
	return len(q.written) == len(other.written) || digits(q.values[0]) == digits(other.values[0])
}

// unmatched pairs equal quantities, and returns those that are left of each list.
func unmatched(a, b []quantity) (onlyA, onlyB []quantity) {
	onlyB = slices.Clone(b)
	for _, q := range a {
		if i := slices.IndexFunc(onlyB, q.equals); i >= 0 {
			onlyB = slices.Delete(onlyB, i, i+1)
		} else {
			onlyA = append(onlyA, q)
		}
	}
	return onlyA, onlyB
}
