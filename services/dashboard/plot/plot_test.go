package plot

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTicksAreRoundAndCoverTheValues(t *testing.T) {
	for want, values := range map[string][2]float64{
		"2 4 6 8 10 12":             {2.3, 10.4},
		"0.2 0.25 0.3 0.35":         {0.21, 0.34},
		"0 500k 1M 1.5M":            {0, 1.3e6},
		"0 0.02 0.04 0.06 0.08 0.1": {0, 0},
		"-1 -0.5 0 0.5 1":           {-0.7, 0.9},
	} {
		var ticks []string
		for _, tick := range around(values[0], values[1], 5).Ticks() {
			ticks = append(ticks, Short(tick))
		}
		require.Equal(t, want, strings.Join(ticks, " "))
	}
}

func TestAChartStaysSmallAndItsNamesStayText(t *testing.T) {
	c := Chart{Title: "<b>", Width: 372, Height: 242, FromZero: true, Series: []Series{{Name: "<i>", Strokes: [][]Point{{{X: 0, Y: 4}, {X: 50_000, Y: 2}}, {{X: 100_000}}}}}}
	for step := range 100_000 {
		c.Marks = append(c.Marks, Mark{Kind: "checkpoint", X: float64(step)})
	}
	html, err := c.Figure()
	require.NoError(t, err)
	require.Contains(t, html, `d="M52 16L52 16L202 116M352 216L352 216"`)
	require.Contains(t, html, "&lt;i&gt; at step 50000: 2")
	require.InDelta(t, 50, strings.Count(string(html), `class="mark `), 5)
}
