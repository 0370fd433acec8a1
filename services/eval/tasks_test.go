package eval

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

func TestTheReferenceTasksResolve(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads all of lm-eval's tasks")
	}
	testbed.Python(t, python.Torch())
	r, err := recipe.Load("../../examples/b200-15-nodes.yaml")
	require.NoError(t, err)
	require.Equal(t, []string{"haerae", "kmmlu", "mmlu"}, r.Eval.Tasks)
	err = (&Service{Log: slog.Default()}).checkTasks(t.Context(), r, &run.Eval{Tasks: append(r.Eval.Tasks, "hearae")})
	require.Regexp(t, `^[^\n]*eval.tasks\[3\]: lm-eval has no task "hearae"; the nearest is "haerae"$`, err)
}
