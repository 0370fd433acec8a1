package recipe_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/schemas/recipe"
)

func TestEndpoints(t *testing.T) {
	for pattern, want := range map[string]string{
		"http://gpu01:30000/v1/":         "http://gpu01:30000/v1",
		"http://gpu[09-10]:3000[0-1]/v1": "http://gpu09:30000/v1 http://gpu09:30001/v1 http://gpu10:30000/v1 http://gpu10:30001/v1",
		"https://n[9-10,3]/v1":           "https://n9/v1 https://n10/v1 https://n3/v1",
		"http://[::1]:800[0-1]/v1":       "http://[::1]:8000/v1 http://[::1]:8001/v1",
	} {
		got, err := recipe.Endpoints(pattern)
		require.NoError(t, err)
		require.Equal(t, want, strings.Join(got, " "))
	}
	for pattern, want := range map[string]string{
		"gpu01:30000":                "must be a URL",
		"http://gpu[15-01]/v1":       `"15-01" is not a range`,
		"http://gpu[1-]/v1":          `"1-" is not a range`,
		"http://g[1-999]:[1-999]/v1": "more than 10000 names",
		"http://me:key@gpu01/v1":     "must not hold credentials",
	} {
		_, err := recipe.Endpoints(pattern)
		require.ErrorContains(t, err, want, pattern)
	}
}
