package trainlaunch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/infra/testbed"
	"nuruk/schemas/event"
)

func TestTheTrainersOwnTests(t *testing.T) {
	for _, file := range []string{"testdata/test_data.py", "testdata/test_stage.py"} {
		require.NoError(t, testbed.Python(t, python.Torch()).Run(t.Context(), python.Command{Module: file, Output: t.Output()}))
	}
}

func TestTheFollowerPublishesEachWholeLineOnce(t *testing.T) {
	var got []event.Event
	var busErr error
	f := follower{path: filepath.Join(t.TempDir(), "progress.jsonl"), parse: parseProgress, publish: func(_ context.Context, e event.Event) error {
		if busErr == nil {
			got = append(got, e)
		}
		return busErr
	}}
	content := ""
	pass := func(more string) error {
		content += more
		require.NoError(t, os.WriteFile(f.path, []byte(content), 0o600))
		return f.pass(t.Context())
	}
	require.NoError(t, f.pass(t.Context()), "the job has written nothing yet")
	require.NoError(t, pass(`{"kind": "step", "step": 1}`+"\n"+`{"kind": "step", "step": 2}`+"\n"+`{"kind": "vali`))
	busErr = errors.New("down")
	require.Error(t, pass(`dation", "step": 2, "loss": 3}`+"\n"+`{"kind": "step", "step": 3}`+"\n"))
	busErr = nil
	require.NoError(t, pass(""))
	require.Equal(t, []event.Event{
		event.TrainStepped{Steps: []event.Step{{Step: 1}, {Step: 2}}},
		event.TrainValidated{Step: 2, Loss: 3},
		event.TrainStepped{Steps: []event.Step{{Step: 3}}},
	}, got)
}
