package translate

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"nuruk/pipeline/prose"
)

// A quantity is a number in digits, with any words of scale that belong to it.
type quantity struct {
	written string
	// values holds what it may mean, the likeliest first: "3만" is 30,000, or "only 3".
	values []float64
}

func (q quantity) equals(other quantity) bool {
	return slices.ContainsFunc(q.values, other.mayBe)
}

func (q quantity) mayBe(value float64) bool {
	return slices.ContainsFunc(q.values, func(own float64) bool { return math.Abs(own-value) <= 1e-12*value })
}

// quantities reads the numbers of Korean or English prose.
func quantities(sentences string) (all []quantity) {
	for at := 0; at < len(sentences); at++ {
		if !prose.IsDigit(sentences[at]) {
			continue
		}
		values, size := readQuantity(sentences[at:])
		all = append(all, quantity{sentences[at : at+size], values})
		at += size - 1
	}
	return all
}

func readQuantity(s string) (values []float64, size int) {
	n, size := readNumeral(s)
	rest := strings.TrimLeft(s[size:], " -")
	word := prose.LeadingWord(rest)
	withWord := len(s) - len(rest) + len(word)
	switch strings.ToLower(word) {
	case "hundred", "thousand", "million", "billion", "trillion":
		return []float64{n * englishValues[strings.ToLower(word)]}, withWord
	case "k":
		return []float64{n * 1e3, n}, withWord
	case "m", "mn":
		return []float64{n * 1e6, n}, withWord
	case "b", "bn":
		return []float64{n * 1e9, n}, withWord
	case "tn":
		return []float64{n * 1e12, n}, withWord
	case "s": // a decade, with or without its century
		return []float64{n, math.Mod(n, 100), n + 1900, n + 2000}, size
	case "am", "pm", "a", "p":
		if hours, _, hasMinutes := strings.Cut(s[:size], "."); hasMinutes {
			n, size = math.Floor(n), len(hours)
		}
		return []float64{n, n + 12}, size
	}
	if strings.HasPrefix(s[size:], ":") && n > 12 && n < 24 {
		return []float64{n, n - 12}, size
	}
	if total, compound := readKorean(s); compound > size {
		return []float64{total, n}, compound
	}
	return []float64{n}, size
}

// readNumeral reads 1,234.5. The parts of 1.2.3 and of 1,2 are numbers of their own.
func readNumeral(s string) (n float64, size int) {
	digits := func(from int) (count int) {
		for from+count < len(s) && prose.IsDigit(s[from+count]) {
			count++
		}
		return count
	}
	then := func(at int, mark byte) int { // the digits after a mark
		if at < len(s) && s[at] == mark {
			return digits(at + 1)
		}
		return 0
	}
	for size = digits(0); then(size, ',') == 3; {
		size += 4
	}
	if decimals := then(size, '.'); decimals > 0 && then(size+1+decimals, '.') == 0 {
		size += 1 + decimals
	}
	n, _ = strconv.ParseFloat(strings.ReplaceAll(s[:size], ",", ""), 64)
	return n, size
}

// readKorean reads 1억 4천 2백만 and 37만 5,000. Its size is 0 if there is no word of scale.
func readKorean(s string) (total float64, size int) {
	var group float64 // the parts since the last 만, 억 or 조
	lastSmall, lastLarge := 1e4, math.Inf(1)
	for rest := s; rest != "" && prose.IsDigit(rest[0]); rest = strings.TrimPrefix(rest, " ") {
		n, length := readNumeral(rest)
		small, after := cutScale(rest[length:], 10, "십", "백", "천")
		large, after := cutScale(after, 1e4, "만", "억", "조")
		bare := small == 1 && large == 1
		if bare && (size == 0 || n < 100) || size > 0 && (n*small >= lastSmall || large >= lastLarge) {
			break
		}
		group, lastSmall = group+n*small, small
		if large > 1 {
			total, group, lastSmall, lastLarge = total+group*large, 0, 1e4, large
		}
		rest, size = after, len(s)-len(after)
	}
	return total + group, size
}

// cutScale returns 1 unless s starts with one of the words, each of which is a step above the last.
func cutScale(s string, step float64, words ...string) (scale float64, rest string) {
	for i, word := range words {
		if rest, found := strings.CutPrefix(strings.TrimPrefix(s, " "), word); found {
			return math.Pow(step, float64(i+1)), rest
		}
	}
	return 1, s
}

var englishValues = func() map[string]float64 {
	values := map[string]float64{
		"hundred":  100,
		"thousand": 1e3,
		"million":  1e6,
		"billion":  1e9,
		"trillion": 1e12,
		"dozen":    12,
		"decade":   10,
		"decades":  10,
	}
	for step, lists := range map[float64][]string{
		1: {
			"one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
			"first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
			"january february march april may june july august september october november december",
			"jan feb mar apr may jun jul aug sept oct nov dec", "once twice", "single double triple", "a both",
		},
		10: {"ten twenty thirty forty fifty sixty seventy eighty ninety"},
	} {
		for _, list := range lists {
			for i, word := range strings.Fields(list) {
				values[word] = step * float64(i+1)
			}
		}
	}
	return values
}()

// koreanWords are the native numerals from one to ten, as words start with them.
var koreanWords = [][]string{
	{"한 ", "하나", "첫"},
	{"두 ", "둘", "이틀"},
	{"세 ", "셋", "사흘"},
	{"네 ", "넷", "나흘"},
	{"다섯"},
	{"여섯"},
	{"일곱"},
	{"여덟"},
	{"아홉"},
	{"열 ", "열흘"},
}

// spelledIn reports whether prose has the number in words.
func spelledIn(sentences string, q quantity) bool {
	for i, spellings := range koreanWords {
		if q.mayBe(float64(i+1)) &&
			slices.ContainsFunc(spellings, func(word string) bool { return strings.Contains(" "+sentences, " "+word) }) {
			return true
		}
	}
	var last float64
	for word := range prose.Words(sentences) {
		value := englishValues[strings.ToLower(word)]
		if value > 0 && (q.mayBe(value) || q.mayBe(last+value) || q.mayBe(last*value)) {
			return true
		}
		last = value
	}
	return false
}
