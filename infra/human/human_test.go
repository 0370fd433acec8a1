package human_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/human"
)

func TestFigures(t *testing.T) {
	for seconds, want := range map[float64]string{0.25: "0.2s", 61: "1m 1s", 3599: "59m 59s", 100_000: "27h 46m", 1_300_000: "15d 1h"} {
		require.Equal(t, want, human.Seconds(seconds))
	}
	for n, want := range map[int64]string{0: "0", 999: "999", 999_999: "999k", 1_500_000_000: "1.5B", 2e12: "2T"} {
		require.Equal(t, want, human.Rough(n))
	}
	require.Equal(t, "2 empty, 1,068 score", human.Counts(map[string]int64{"score": 1068, "empty": 2}))
}
