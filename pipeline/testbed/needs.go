// Package testbed gives tests the real things that they run against: servers,
// Python environments and outside data.
package testbed

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
)

// Missing skips a test that lacks something outside the project. With CI=true
// it fails instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Shared returns a path under shared/data, the folder of outside text and
// tokenizers beside the checkout.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "../../../shared/data", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs the outside data in ../shared/data: %v", err)
	}
	return path
}

// Texts is [ReadTexts] for a test.
func Texts(t testing.TB, path, field string) []string {
	t.Helper()
	texts, err := ReadTexts(path, field)
	require.NoError(t, err)
	return texts
}

// ReadTexts returns one field of every row of a gzipped JSONL file.
func ReadTexts(path, field string) (texts []string, err error) {
	rows, err := ReadRows[map[string]any](path)
	for _, row := range rows {
		if text, ok := row[field].(string); ok {
			texts = append(texts, text)
		}
	}
	return texts, err
}

// ReadRows returns those of a gzipped JSONL file.
func ReadRows[T any](path string) (all []T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for rows := json.NewDecoder(unzipped); rows.More(); {
		var row T
		if err := rows.Decode(&row); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

// Python installs an environment, as the product does.
func Python(t testing.TB, env python.Env) python.Interpreter {
	t.Helper()
	if err := env.Check(t.Context()); err != nil {
		Missing(t, "needs Python: %v", err)
	}
	py, err := env.Install(t.Context(), func(line string) { t.Log(line) })
	require.NoError(t, err)
	return py
}

// Tokenizers is Hugging Face's library, the owner of the ids.
func Tokenizers() python.Env { return python.Env{Name: "tokenizers", Pins: "tokenizers==0.23.3\n"} }
