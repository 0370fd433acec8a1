package run_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/run"
)

func TestFitKeepsTheGlobalBatch(t *testing.T) {
	now := time.Now()
	job := run.Train{Training: run.Training{GlobalBatch: 960}, MicroBatch: 8, Placement: run.Placement{Nodes: 15, GPUsPerNode: 8}}
	fit := func(nodes int, shrink bool, standings map[string]run.Standing) string {
		c := run.Cluster{Usable: map[string]bool{"down": false}, Standings: standings}
		for i := range nodes {
			c.Usable[fmt.Sprint("n", i)] = true
		}
		if got, ok := job.Fit(c, shrink, now); ok {
			return fmt.Sprint(got.Nodes, got.MicroBatch, got.Exclude)
		}
		return "wait"
	}
	excluded := map[string]run.Standing{"n1": {Since: now}}
	onProbation := map[string]run.Standing{
		"n1": {Since: now, Until: now, Probation: now.Add(time.Hour)},
		"n2": {Since: now, Until: now, Probation: now.Add(2 * time.Hour)},
	}
	require.Equal(t, "15 8 [n1]", fit(16, true, excluded))
	require.Equal(t, "12 5 [n1]", fit(15, true, excluded))
	require.Equal(t, "10 6 []", fit(11, true, nil))
	require.Equal(t, "wait", fit(15, false, excluded))
	require.Equal(t, "wait", fit(0, true, nil))
	require.Equal(t, "15 8 []", fit(15, true, onProbation))
	require.Equal(t, "15 8 [n2]", fit(16, true, onProbation))
	require.Equal(t, "15 8 [n2 n1]", fit(20, true, onProbation))

	job.Training.GlobalBatch, job.Nodes, job.MicroBatch = 24, 12, 4
	job.Overrides = map[string]string{"model.tensor_model_parallel_size": "2", "model.context_parallel_size": "8"}
	require.Equal(t, "12 4 []", fit(12, true, nil))
	require.Equal(t, "8 3 []", fit(11, true, nil), "a copy of the model takes two nodes")
}
