package monitor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTargets(t *testing.T) {
	for pattern, want := range map[string][]string{
		"http://gpu[08-09].lab.example:9100/metrics?a=b": {"gpu08", "gpu09"},
		"n1=http://10.0.0.1:9[14]00":                     {"n1"},
		"http://[::1]:9100":                              {"::1"},
	} {
		targets, err := Targets(pattern)
		require.NoError(t, err)
		var nodes []string
		for _, target := range targets {
			nodes = append(nodes, target.Node)
		}
		require.Equal(t, want, nodes)
	}
	_, err := Targets("gpu01:9100")
	require.ErrorContains(t, err, "must be a URL")
}

func TestOnlyANewFatalXidWarns(t *testing.T) {
	for _, c := range []struct {
		xids []float64 // below zero, the series is absent
		want int
	}{{[]float64{-1, 79}, 1}, {[]float64{0, 79, 79}, 1}, {[]float64{79, 79}, 0}, {[]float64{0, 13, 43}, 0}, {[]float64{0, 154}, 1}} {
		detector, warnings := NewDetector(), 0
		for i, xid := range c.xids {
			now := time.Unix(int64(30*i+1), 0)
			samples := []Sample{{Metric: "DCGM_FI_DEV_GPU_TEMP", Node: "n1", Time: now, Value: 60}}
			if xid >= 0 {
				samples = append(samples, Sample{Metric: "DCGM_FI_DEV_XID_ERRORS", Node: "n1", Time: now, Value: xid})
			}
			warnings += len(detector.Observe(now, Read(samples)))
		}
		require.Equal(t, c.want, warnings, c.xids)
	}
}

func TestAFatalXidIsCountedThoughAnotherFollowedIt(t *testing.T) {
	for code, want := range map[string]int{"79": 1, "13": 0} {
		detector, start, later := NewDetector(), time.Unix(1, 0), time.Unix(31, 0)
		detector.Observe(start, Read([]Sample{{Metric: xidCounts, Node: "n1", Labels: `{gpu="0"}`, Time: start}}))
		require.Len(t, detector.Observe(later, Read([]Sample{
			{Metric: "DCGM_FI_DEV_XID_ERRORS", Node: "n1", Labels: `{gpu="0"}`, Time: later, Value: 45},
			{Metric: xidCounts, Node: "n1", Labels: `{gpu="0", xid="45"}`, Time: later, Value: 8},
			{Metric: xidCounts, Node: "n1", Labels: `{gpu="0", xid="` + code + `"}`, Time: later, Value: 1},
		})), want, code)
	}
}
