package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/source"
	"nuruk/services/ingest/format"
)

func TestASourceThatChangesWhileItIsReadFailsByName(t *testing.T) {
	const line, lines = `{"text": "a document of 32 B."}` + "\n", 400_000
	for name, change := range map[string]func(*os.File) error{
		"truncated": func(file *os.File) error { return file.Truncate(lines / 2 * int64(len(line))) },
		"overwritten": func(file *os.File) error {
			_, err := file.WriteAt([]byte(strings.ToUpper(line[10:20])), (lines-1)*int64(len(line))+10)
			return err
		},
	} {
		path := filepath.Join(t.TempDir(), "a.jsonl")
		require.NoError(t, os.WriteFile(path, []byte(strings.Repeat(line, lines)), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		files, _, err := List(t.Context(), path, "")
		require.NoError(t, err)
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		changeOnce := sync.OnceValue(func() error { return errors.Join(change(file), file.Close()) })
		err = Read(t.Context(), files[0], format.Options{}, func(format.Record) error { return changeOnce() })
		require.ErrorIs(t, err, source.ErrChanged, name)
		require.ErrorContains(t, err, path)
	}
}
