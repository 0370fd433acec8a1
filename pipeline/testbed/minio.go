package testbed

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/disk"
	"nuruk/infra/loopback"
)

// Releases of MinIO. The older one ignores If-None-Match.
const (
	NewerMinIO = "2025.01.20.14.49.07"
	OlderMinIO = "2024.02.06.21.36.22"
)

// StartMinIO starts a real one, which stops with the test, and returns its URL with the root user's credentials.
func StartMinIO(t *testing.T, release string) *url.URL {
	t.Helper()
	program := disk.Cache("ci", "minio-"+release, "bin", "minio")
	if !disk.Exists(program) {
		Missing(t, "needs minio-server %s from conda-forge, which .ci/run installs", release)
	}
	address, err := loopback.FreeAddress(t.Context())
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, "server", "--quiet", "--address", address, t.TempDir())
	cmd.Env = []string{
		"HOME=" + t.TempDir(), "MINIO_ROOT_USER=nuruk", "MINIO_ROOT_PASSWORD=with/a+slash", "MINIO_BROWSER=off", "MINIO_UPDATE=off",
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	require.Eventually(t, func() bool {
		response, err := http.Get("http://" + address + "/minio/health/cluster") //nolint:noctx // it answers at once
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, time.Minute, 50*time.Millisecond)
	return &url.URL{Scheme: "http", Host: address, User: url.UserPassword("nuruk", "with/a+slash")}
}

// Intercept returns a server's URL with the host of a proxy. handle answers a request itself and returns true,
// or lets the server have it.
func Intercept(t *testing.T, rawURL string, handle func(http.ResponseWriter, *http.Request) bool) string {
	u, err := url.Parse(rawURL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: u.Scheme, Host: u.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handle(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	u.Host = proxy.Listener.Addr().String()
	return u.String()
}
