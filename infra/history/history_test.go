package history_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"nuruk/infra/history"
	"nuruk/pipeline/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestAValueReachesTheServerAsText(t *testing.T) {
	h := testbed.Start(t).History()
	require.NoError(t, h.Migrate(t.Context()))
	type row struct {
		Text string `json:"text" ch:"text"`
	}
	const sql = "SELECT {text:String} AS text"
	for _, text := range []string{"", "누룩", `'; DROP TABLE migrations --`, `C:\new\`, "a\tb\nc", `\N`, "{text:String} ? $1 @text"} {
		args := history.Values{"text": text, "unused": ""}.Args()
		selected, err := history.Select[row](t.Context(), h, sql, args...)
		require.NoError(t, err, text)
		decoded, err := history.Rows[row](t.Context(), h, sql, args...)
		require.NoError(t, err, text)
		require.Equal(t, []row{{text}, {text}}, append(selected, decoded...))
	}
}

func TestMigrationsMayRunAtOnceAndAgain(t *testing.T) {
	h := testbed.Start(t).History()
	var processes errgroup.Group
	for range 4 {
		processes.Go(func() error { return h.Migrate(t.Context()) })
	}
	require.NoError(t, processes.Wait())
	require.NoError(t, h.Exec(t.Context(), "DROP TABLE goose_db_version"))
	require.NoError(t, h.Migrate(t.Context()))
	require.NoError(t, h.Exec(t.Context(), "SELECT stage FROM scores"))
}
