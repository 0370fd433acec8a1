package source_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/source"
	"nuruk/schemas/artifact"
)

// breaking sends at most limit bytes of a body, and then cuts the connection.
type breaking struct {
	http.ResponseWriter
	limit int
	sent  *atomic.Int64
}

func (b *breaking) Write(p []byte) (int, error) {
	b.sent.Add(int64(min(len(p), b.limit))) // first, or the reader could finish before it is counted
	n, err := b.ResponseWriter.Write(p[:min(len(p), b.limit)])
	b.limit -= n
	if n < len(p) {
		_ = http.NewResponseController(b.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

// TestHub runs against a server that follows the hub's API: a tree in pages, and
// files that redirect to a CDN.
func TestHub(t *testing.T) {
	var files sync.Map
	content := func(path string) string {
		value, _ := files.Load(path)
		return value.(string)
	}
	hash := func(path string) string { return artifact.BlobOf([]byte(content(path))).BLAKE3 }
	var sent atomic.Int64
	cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached the CDN")
		}
		http.ServeContent(&breaking{w, 40_000, &sent}, r, "", time.Time{}, strings.NewReader(content(r.URL.Path[1:])))
	}))
	defer cdn.Close()

	routes := http.NewServeMux()
	tree := func(w http.ResponseWriter, r *http.Request) {
		var paths []string
		for path := range files.Range {
			if strings.HasPrefix(path.(string), r.PathValue("path")) {
				paths = append(paths, path.(string))
			}
		}
		slices.Sort(paths)
		cursor, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
		if cursor+2 < len(paths) {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?recursive=true&cursor=%d>; rel="next"`, r.Host, r.URL.EscapedPath(), cursor+2))
		}
		entries := []map[string]any{{"type": "directory", "path": "raw/web/깊은"}}
		for _, path := range paths[cursor:min(cursor+2, len(paths))] {
			entries = append(entries, map[string]any{"type": "file", "path": path, "size": len(content(path)), "oid": "git", "lfs": map[string]string{"oid": hash(path)}})
		}
		_ = json.NewEncoder(w).Encode(entries)
	}
	routes.HandleFunc("/api/datasets/team/corpus/tree/v1/{path...}", tree)
	routes.HandleFunc("/datasets/team/corpus/resolve/v1/{path...}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Linked-Etag", strconv.Quote(hash(r.PathValue("path"))))
		http.Redirect(w, r, cdn.URL+"/"+url.PathEscape(r.PathValue("path")), http.StatusFound)
	})
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_TOKEN", "token")

	const root = "hf://datasets/team/corpus@v1/raw"
	testBackEnd(t, root, func(name, content string) error {
		files.Store("raw/"+name, content)
		return nil
	})

	large := strings.Repeat("끊겨도 이어 받는다. ", 4000)
	files.Store("raw/large", large)
	listed, err := source.List(t.Context(), root+"/large", "")
	require.NoError(t, err)
	sent.Store(0)
	got, err := source.ReadAll(t.Context(), listed[0])
	require.NoError(t, err)
	require.Equal(t, large, string(got))
	require.EqualValues(t, len(large), sent.Load(), "no byte is downloaded twice")

	t.Setenv("HF_TOKEN", "wrong")
	_, err = source.List(t.Context(), root, "")
	require.ErrorContains(t, err, "401 Unauthorized (a private or gated data set needs HF_TOKEN)")
}

func TestWeb(t *testing.T) {
	var version atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/open/tagged":
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, version.Load()))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
		case "/open/plain": // no length, version or ranges
			_ = http.NewResponseController(w).Flush()
			fmt.Fprint(w, "0123456789")
		case "/open/leaves":
			http.Redirect(w, r, "/private", http.StatusFound)
		case "/private":
			t.Error("a redirect left the root")
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	root := server.URL + "/open"
	for _, name := range []string{"plain", "tagged"} {
		files, err := source.List(t.Context(), root+"/"+name+"?signature=x", root)
		require.NoError(t, err)
		require.Equal(t, []any{name, int64(10)}, []any{files[0].Name, files[0].Size})
		reader, err := source.Open(t.Context(), files[0])
		require.NoError(t, err)
		middle := make([]byte, 3)
		_, err = reader.ReadAt(middle, 6)
		require.NoError(t, errors.Join(err, reader.Close()))
		require.Equal(t, "678", string(middle))
		version.Add(1)
		if name == "tagged" {
			_, err = source.ReadAll(t.Context(), files[0])
			require.ErrorIs(t, err, source.ErrChanged)
		}
	}
	_, err := source.List(t.Context(), root+"/missing?signature=secret", root)
	require.EqualError(t, err, root+"/missing: no file (404 Not Found)")
	_, err = source.List(t.Context(), root+"/leaves", root)
	require.ErrorContains(t, err, "redirects outside")
}

func TestRoots(t *testing.T) {
	roots := source.Roots{"/data/open", "s3://raw/team/", "https://files.example/open"}
	for path, allowed := range map[string]bool{
		"/data/open": true, "/data/open/a/*.jsonl": true, "s3://raw/team/a": true, "https://files.example/open/a?x=..": true,
		"/data/open2/a": false, "/data/open/../secret": false, "open/a": false, "s3://raw/team2/a": false, "s3://raw/team/../a": false,
		"https://files.example/open/%2e%2e/a": false, "https://files.example/open/%252e%252e/a": false, "https://files.example.other/open/a": false,
	} {
		_, ok := roots.Of(path)
		require.Equal(t, allowed, ok, path)
	}
}

func TestLinksCannotLeaveARoot(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "open")
	for _, name := range []string{"secret/a", "open/real/a"} {
		require.NoError(t, disk.WriteBytes(filepath.Join(dir, name), []byte(name[:4])))
	}
	require.NoError(t, os.Symlink("real", filepath.Join(root, "inside")))
	require.NoError(t, os.Symlink("../secret", filepath.Join(root, "outside")))
	for _, path := range []string{"outside", "outside/a", "outside/nothing", "*/a", ""} {
		_, err := source.List(t.Context(), filepath.Join(root, path), root)
		require.ErrorContains(t, err, "escapes", path)
	}

	files, err := source.List(t.Context(), filepath.Join(root, "inside"), root)
	require.NoError(t, err)
	require.NoError(t, os.Rename(filepath.Join(root, "outside"), filepath.Join(root, "inside")))
	_, err = source.ReadAll(t.Context(), files[0])
	require.ErrorContains(t, err, "escapes", "nor can one that is swapped in after the listing")
}
