package eval

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/run"
)

func TestParseResults(t *testing.T) {
	got, err := parseResults([]byte(`{
  "results": {
    "group": {"alias": "group", "acc,none": 0.5, "acc_stderr,none": "N/A", "sample_len": 8},
    "fixed": {
      "f1,none": NaN,
      "exact_match,strict": 0.25, "exact_match_stderr,strict": 0.125
    }
  },
  "n-shot": {"fixed": 0},
  "chance": {"group": 0.2, "fixed": 0.5}
}`), 5)
	require.NoError(t, err)
	require.Equal(t, run.EvalResults{
		{Task: "fixed", Shots: 0, Metric: "exact_match,strict", Value: 0.25, Stderr: new(0.125)},
		{Task: "group", Shots: 5, Metric: "acc", Value: 0.5, Chance: new(0.2)},
	}, got)

	_, err = parseResults([]byte(`{"results": {}}`), 0)
	require.ErrorContains(t, err, "no metric")
}
