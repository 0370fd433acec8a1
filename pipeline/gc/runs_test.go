package gc

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/runstore"
	"nuruk/schemas/run"
)

func TestWhichRunsAreKept(t *testing.T) {
	w, newer := &collector{Options: Options{Keep: 1}}, map[class]int{}
	for _, c := range []struct {
		what  string
		spec  run.Spec
		state run.State
		model *run.Model
		kept  bool
	}{
		{"a repair with the highest id", run.Spec{Repairs: "a-1"}, run.Succeeded, nil, true},
		{"an earlier repair", run.Spec{Repairs: "a-1"}, run.Succeeded, nil, false},
		{"the latest", run.Spec{}, run.Failed, nil, true},
		{"an earlier failure", run.Spec{}, run.Failed, nil, false},
		{"the last success", run.Spec{}, run.Succeeded, nil, true},
		{"an earlier dataset", run.Spec{}, run.Succeeded, nil, false},
		{"the last model, though its evaluation failed", run.Spec{}, run.Failed, &run.Model{}, true},
		{"an earlier model", run.Spec{}, run.Succeeded, &run.Model{}, false},
		{"another recipe's latest", run.Spec{Recipe: "b"}, run.Cancelled, nil, true},
	} {
		require.Equal(t, c.kept, w.keeps(&runstore.Results{Spec: &c.spec, Outcome: &run.Outcome{State: c.state}, Model: c.model}, newer), c.what)
	}
}
