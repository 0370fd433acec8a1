package store

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/require"
)

func TestABusyStoreIsWaitedForUpToALimit(t *testing.T) {
	slowDown := minio.ErrorResponse{Code: "SlowDown", StatusCode: http.StatusServiceUnavailable}
	for busyFor, want := range map[time.Duration]error{5 * time.Minute: nil, time.Hour: slowDown} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			require.Equal(t, want, new(Store).patiently(t.Context(), func() error {
				if time.Since(start) < busyFor {
					return slowDown
				}
				return nil
			}))
			require.InDelta(t, min(busyFor, Patience).Seconds(), time.Since(start).Seconds(), 20)
		})
	}
}
