package plot

import (
	"math"
	"strconv"
)

// An axis lays values from low to high on the pixels From to To.
type axis struct {
	low, high, step float64
	From, To        float64
}

// around returns an axis with about so many ticks, which ends on round values.
func around(low, high, ticks float64) axis {
	if high-low <= 1e-4*math.Abs(high) {
		high += max(math.Abs(high)/10, 0.1)
	}
	step := niceStep((high - low) / ticks)
	return axis{low: step * math.Floor(low/step), high: step * math.Ceil(high/step), step: step}
}

// niceStep returns the least of 1, 2 and 5 times a power of ten that is not below a value.
func niceStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, times := range []float64{1, 2, 5} {
		if times*power >= least {
			return times * power
		}
	}
	return 10 * power
}

// At returns a value's place, to a tenth of a pixel.
func (a axis) At(value float64) float64 {
	return math.Round(10*(a.From+(value-a.low)/(a.high-a.low)*(a.To-a.From))) / 10
}

// Ticks returns the values to label.
func (a axis) Ticks() (ticks []float64) {
	for n := math.Round(a.low / a.step); n*a.step <= a.high+a.step/1000; n++ {
		ticks = append(ticks, n*a.step)
	}
	return ticks
}

// Short writes a tick's value.
func Short(value float64) string {
	suffix := ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if math.Abs(value) >= 1000 {
			value, suffix = value/1000, next
		}
	}
	return strconv.FormatFloat(value, 'g', 5, 64) + suffix
}
