package hub_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/hub"
)

func TestARateLimitIsWaitedOutWithoutSpendingATry(t *testing.T) {
	limited := &http.Response{Status: "429 Too Many Requests", StatusCode: http.StatusTooManyRequests, Header: http.Header{}}
	limited.Header.Set("RateLimit", `"resolvers";r=0;t=240`)
	refuseFirst := func(t *testing.T, refusals int) (time.Duration, error) {
		start := time.Now()
		_, err := hub.Retry(t.Context(), 1, func() (bool, error) {
			if refusals--; refusals >= 0 {
				return false, hub.Refusal(limited)
			}
			return true, nil
		})
		return time.Since(start), err
	}
	synctest.Test(t, func(t *testing.T) {
		waited, err := refuseFirst(t, 2)
		require.NoError(t, err)
		require.Equal(t, 480*time.Second, waited)

		waited, err = refuseFirst(t, 99)
		require.ErrorContains(t, err, "429 Too Many Requests (it asks for another 4m0s")
		require.LessOrEqual(t, waited, 30*time.Minute)
	})
}
