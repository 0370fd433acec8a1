package history_test

import (
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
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

func open(t *testing.T, url string) *history.History {
	h, err := history.Open(url)
	require.NoError(t, err)
	t.Cleanup(h.Close)
	return h
}

// chDB has no accounts. The proxy gives each request the setting, and refuses to change it, as a server does.
func TestAnAccountThatMayOnlyRead(t *testing.T) {
	bed := testbed.Start(t)
	require.NoError(t, bed.History().Migrate(t.Context()))
	account := func(level string) *history.History {
		return open(t, testbed.Intercept(t, bed.ClickHouse, func(w http.ResponseWriter, r *http.Request) bool {
			query := r.URL.Query()
			if query.Has("readonly") {
				http.Error(w, "Code: 164. DB::Exception: Cannot modify 'readonly' setting in readonly mode", http.StatusInternalServerError)
				return true
			}
			query.Set("readonly", level)
			r.URL.RawQuery = query.Encode()
			return false
		}))
	}
	reader := account("2")
	var count strings.Builder
	require.NoError(t, reader.Migrate(t.Context()))
	require.NoError(t, reader.CheckReadOnly(t.Context(), "SELECT count() FROM events"))
	require.NoError(t, reader.Print(t.Context(), &count, "SELECT count() FROM events", "TabSeparated"))
	require.Equal(t, "0\n", count.String())
	require.ErrorContains(t, reader.Print(t.Context(), &count, "TRUNCATE TABLE event_log", "TabSeparated"), "readonly")
	require.ErrorContains(t, account("1").Print(t.Context(), &count, "SELECT 1", "TabSeparated"), "give it readonly=2")
}

func TestABalancerOverSeparateServersIsRefused(t *testing.T) {
	first, second := testbed.Start(t), testbed.Start(t)
	require.NoError(t, errors.Join(first.History().Migrate(t.Context()), second.History().Migrate(t.Context())))
	other, err := url.Parse(second.ClickHouse)
	require.NoError(t, err)
	password, _ := other.User.Password()
	toSecond := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: other.Host})
	var connections sync.Map
	var count atomic.Int64
	balanced := testbed.Intercept(t, first.ClickHouse, func(w http.ResponseWriter, r *http.Request) bool {
		if _, known := connections.Load(r.RemoteAddr); !known {
			connections.Store(r.RemoteAddr, count.Add(1)%2 == 0)
		}
		if isSecond, _ := connections.Load(r.RemoteAddr); isSecond == false {
			return false
		}
		r.SetBasicAuth(other.User.Username(), password)
		toSecond.ServeHTTP(w, r)
		return true
	})
	require.ErrorIs(t, open(t, balanced).Migrate(t.Context()), history.ErrSplit)
}
