package history_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/history"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/migrations"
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

func TestAMigrationThatWasCutShortIsAppliedAgain(t *testing.T) {
	h := testbed.Start(t).History()
	require.NoError(t, h.Migrate(t.Context()))
	names, err := fs.Glob(migrations.Files, "*.sql")
	require.NoError(t, err)
	require.NoError(t, h.Exec(t.Context(), "DELETE FROM migrations WHERE name = "+history.Literal(names[len(names)-1])))
	require.NoError(t, h.Migrate(t.Context()))
}
