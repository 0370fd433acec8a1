package hub_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/hub"
)

func TestFallsBackAndCaches(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.EscapedPath() != "/open/model/resolve/refs%2Fpr%2F1/config.json" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("HF_TOKEN", "token")
	t.Setenv("NURUK_CACHE", t.TempDir())
	get := func(name string) ([]byte, error) { return hub.File(t.Context(), name, "config.json") }

	var notes []string
	data, err := hub.FirstOf([]string{"gated/model", "open/model@refs/pr/1"}, func(note string) { notes = append(notes, note) }, get)
	require.NoError(t, err)
	require.Equal(t, "Bearer token", string(data))
	require.Equal(t, []string{"download config.json of gated/model: missing, private or gated (HTTP 403 Forbidden); falling back to open/model@refs/pr/1"}, notes)

	server.Close()
	data, err = get("open/model@refs/pr/1")
	require.NoError(t, err)
	require.Equal(t, "Bearer token", string(data))
	_, err = get("../../etc")
	require.ErrorContains(t, err, "not a hub name")
}
