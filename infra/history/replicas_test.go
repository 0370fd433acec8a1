package history

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/migrations"
)

func TestEveryTableOfAReplicatedDatabaseIsReplicated(t *testing.T) {
	files, err := withReplicatedEngines(migrations.Files)
	require.NoError(t, err)
	names, err := fs.Glob(files, "*.sql")
	require.NoError(t, err)
	var all strings.Builder
	for _, name := range names {
		sql, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		all.Write(sql)
	}
	replicated := regexp.MustCompile(`(?m)^ENGINE = Replicated\w*MergeTree\b`).FindAllString(all.String(), -1)
	require.NotEmpty(t, replicated)
	require.Len(t, replicated, strings.Count(all.String(), "ENGINE"))
}
