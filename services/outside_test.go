package services_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"nuruk/infra/embedded"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
)

// refuseWrites returns a project whose store answers the next writes with an error, for as long as left is above zero.
func refuseWrites(t *testing.T, status int, code string, left *atomic.Int64, which func(*http.Request) bool) *project {
	return newProjectOn(t, embedded.URLs{S3: testbed.Intercept(t, testbed.Start(t).S3, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPut || !which(r) || left.Add(-1) < 0 {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
		return true
	})})
}

// Package store tests how long it waits. Here each outage outlasts all the tries that a request would otherwise get.
func TestARunFinishesThroughSlowDownAndConflicts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status   int
		code, at string
		refusals int64
	}{
		{http.StatusServiceUnavailable, "SlowDown", "/manifests/ingest/", 13},
		{http.StatusTooManyRequests, "TooManyRequests", "/spec.json", 7},
		{http.StatusConflict, "ConditionalRequestConflict", "/outcome.json", 7},
	} {
		t.Run(c.code, func(t *testing.T) {
			t.Parallel()
			var left atomic.Int64
			left.Store(c.refusals)
			p := refuseWrites(t, c.status, c.code, &left, func(r *http.Request) bool { return strings.Contains(r.URL.Path, c.at) })
			require.EqualValues(t, 3, p.summarize("corpora: [{name: a, path: a.jsonl}]")["a"].Kept)
			require.Negative(t, left.Load())
		})
	}
}

func TestAStoreThatTakesNoWritesIsDown(t *testing.T) {
	t.Parallel()
	var left atomic.Int64
	p := refuseWrites(t, http.StatusServiceUnavailable, "SlowDown", &left, func(*http.Request) bool { return true })
	require.NoError(t, p.Store.Ping(t.Context()))
	left.Store(99)
	require.Error(t, p.Store.Ping(t.Context()))
}

// A scriptedHub has one data set with one file, and follows the hub's documents.
type scriptedHub struct {
	commits           [][]byte     // the file in each
	main              atomic.Int64 // the commit that the branch is at
	limited, resolves atomic.Int64
	footers           atomic.Int64 // the requests to the CDN that begin in the file's last kilobyte
	gated             atomic.Bool
}

func startHub(t *testing.T, commits ...[]byte) *scriptedHub {
	h := &scriptedHub{commits: commits}
	commitOf := func(r *http.Request) (commit int64) {
		if _, err := fmt.Sscanf(r.PathValue("revision"), "c%d", &commit); err != nil {
			return h.main.Load()
		}
		return commit
	}
	hash := func(r *http.Request) string { return artifact.BlobOf(commits[commitOf(r)]).BLAKE3 }
	routes := http.NewServeMux()
	routes.HandleFunc("/api/datasets/team/web/tree/{revision}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `[{"type": "file", "path": "a.parquet", "size": %d, "lfs": {"oid": %q}}]`, len(commits[commitOf(r)]), hash(r))
	})
	routes.HandleFunc("/datasets/team/web/resolve/{revision}/a.parquet", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case h.gated.Load():
			w.Header().Set("X-Error-Message", "Accept the conditions first")
			w.WriteHeader(http.StatusUnauthorized)
		case h.limited.Add(-1) >= 0:
			w.Header().Set("RateLimit", `"resolvers";r=0;t=1`)
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			h.resolves.Add(1)
			w.Header().Set("X-Repo-Commit", fmt.Sprint("c", commitOf(r)))
			w.Header().Set("X-Linked-Etag", hash(r))
			http.Redirect(w, r, fmt.Sprint("/cdn/c", commitOf(r)), http.StatusFound)
		}
	})
	routes.HandleFunc("/cdn/{revision}", func(w http.ResponseWriter, r *http.Request) {
		var from int
		if _, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d", &from); from > len(commits[commitOf(r)])-1000 {
			h.footers.Add(1)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(commits[commitOf(r)]))
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL)
	return h
}

func parquetOf(t *testing.T, seed uint64, rows int) []byte {
	type document struct {
		Text string `parquet:"text"`
	}
	var documents []document
	for _, text := range testbed.Prose(seed, rows) {
		documents = append(documents, document{text})
	}
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, documents, parquet.MaxRowsPerRowGroup(int64(rows/10))))
	return file.Bytes()
}

func TestARunReadsOneCommitOfTheHubWithinItsLimits(t *testing.T) {
	first := parquetOf(t, 1, 5000)
	hub, p := startHub(t, first, parquetOf(t, 2, 10), first), newProject(t)
	r := p.parse(fmt.Sprintf("shard_size: %d\ncorpora: [{name: a, path: 'hf://datasets/team/web'}]", len(first)/9))
	spec, err := p.Resolve(t.Context(), r, false)
	require.NoError(t, err)
	require.Len(t, spec.Corpora[0].Files, 5)

	hub.main.Store(1) // someone pushes
	hub.resolves.Store(0)
	hub.limited.Store(12)
	_, results := p.runSpec(spec)
	require.EqualValues(t, 5000, results.Summary().Corpora["a"].Kept)
	require.EqualValues(t, 5, hub.resolves.Load(), "one for each slice")
	require.Zero(t, hub.footers.Load(), "a footer comes in one piece")

	hub.main.Store(2) // another commit, with the first one's file
	shards := p.count("manifests/ingest/")
	p.runRecipe(r)
	require.Equal(t, shards, p.count("manifests/ingest/"))

	hub.gated.Store(true)
	_, err = p.Resolve(t.Context(), r, false)
	require.ErrorContains(t, err, "401 Unauthorized: Accept the conditions first")
}

func TestARunRemovesTheQueuesOfKilledRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	_, closePool, err := p.OpenPool(t.Context(), "ALIVE", nil)
	require.NoError(t, err)
	defer closePool()
	for _, pool := range []string{"KILLED", "ALIVE", event.SharedPool} {
		_, err := p.Bus.Queue(t.Context(), pool, "plan", event.RecipeSubmitted{}.Type(), time.Minute)
		require.NoError(t, err)
	}
	p.run("")

	conn, err := nats.Connect(p.Servers.NATS)
	require.NoError(t, err)
	defer conn.Close()
	js, err := conn.JetStream()
	require.NoError(t, err)
	var pools []string
	for stream := range js.StreamNames() {
		for name := range js.ConsumerNames(stream) {
			if pool, is := strings.CutSuffix(name, "_plan_recipe_submitted"); is {
				pools = append(pools, pool)
			}
		}
	}
	require.ElementsMatch(t, []string{"ALIVE", event.SharedPool}, pools)
}
