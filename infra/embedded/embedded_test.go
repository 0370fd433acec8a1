package embedded_test

import (
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/bus"
	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/store"
	"nuruk/pipeline/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func parse(t *testing.T, rawURL string) *url.URL {
	u, err := url.Parse(rawURL)
	require.NoError(t, err)
	return u
}

func listening(t *testing.T, rawURL string) bool {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", parse(t, rawURL).Host)
	return err == nil && conn.Close() == nil
}

func TestClientsShareOneSupervisorUntilTheLastLeaves(t *testing.T) {
	home := filepath.Join(t.TempDir(), "누룩 home")
	clients, errs := make([]*embedded.Client, 6), make([]error, 6)
	var joining sync.WaitGroup
	for i := range clients {
		joining.Go(func() { clients[i], errs[i] = embedded.Join(t.Context(), home, embedded.URLs{}) })
	}
	joining.Wait()
	for i, client := range clients {
		require.NoError(t, errs[i])
		require.Equal(t, clients[0].URLs, client.URLs)
		require.True(t, listening(t, client.S3), "after %d have left", i)
		client.Leave()
	}
	require.False(t, listening(t, clients[0].S3))
}

func TestAnOutsideServerReplacesOne(t *testing.T) {
	home := t.TempDir()
	client, err := embedded.Join(t.Context(), home, embedded.URLs{NATS: "nats://127.0.0.1:1"})
	require.NoError(t, err)
	defer client.Leave()
	require.Equal(t, "nats://127.0.0.1:1", client.NATS)
	require.NoDirExists(t, filepath.Join(home, "nats"))

	_, err = embedded.Join(t.Context(), home, embedded.URLs{})
	require.ErrorContains(t, err, "NURUK_NATS_URL")
}

func TestServersAreOnLoopbackAndNeedThePassword(t *testing.T) {
	bed := testbed.Start(t)
	guess := func(rawURL string) string {
		u := parse(t, rawURL)
		require.Equal(t, "127.0.0.1", u.Hostname())
		u.User = url.UserPassword("nuruk", "guess")
		return u.String()
	}
	_, err := bus.Connect(t.Context(), guess(bed.NATS), bed.Log)
	require.ErrorContains(t, err, "Authorization")
	_, err = store.Open(t.Context(), guess(bed.S3))
	require.ErrorContains(t, err, "Check your key")
	h, err := history.Open(guess(bed.ClickHouse))
	require.NoError(t, err)
	defer h.Close()
	require.ErrorContains(t, h.Migrate(t.Context()), "wrong password")
}
