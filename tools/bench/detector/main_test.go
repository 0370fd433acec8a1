package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDetectorFindsEachShapeAndSitsOutCheckpoints(t *testing.T) {
	combined, _, faults := simulate(2, 1, 8)
	require.Equal(t, faults, combined.found())
	require.NotContains(t, combined.byShape, 0)
	require.LessOrEqual(t, combined.wrong, 1)
}
