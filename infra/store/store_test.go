package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/store"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func onDisk(bed *testbed.Bed, key ...string) string {
	return filepath.Join(bed.Home, "s3", "buckets", "nuruk", filepath.Join(key...))
}

func TestOnceRebuildsOnlyWhatIsDamaged(t *testing.T) {
	bed := testbed.Start(t)
	key, blob := artifact.KeyOf("test", 1), artifact.BlobOf([]byte("누룩"))
	blobPath, manifestPath := onDisk(bed, "blobs", blob.BLAKE3[:2], blob.BLAKE3), onDisk(bed, "manifests", "test", filepath.Base(string(key))[:2], filepath.Base(string(key))+".json")
	built := func() bool {
		result, reused, err := store.Once(t.Context(), bed.Store, key, func() (run.StageResult, error) {
			docs, err := bed.Store.Put(t.Context(), []byte("누룩"))
			return run.StageResult{Docs: docs}, err
		})
		require.NoError(t, err)
		data, err := bed.Store.Get(t.Context(), result.Docs)
		require.NoError(t, err)
		require.Equal(t, "누룩", string(data))
		return !reused
	}
	require.True(t, built())

	for name, damage := range map[string]func() error{
		"deleted":       func() error { return os.Remove(blobPath) },
		"cut short":     func() error { return os.Truncate(blobPath, 2) },
		"torn manifest": func() error { return os.Truncate(manifestPath, 9) },
		"changed manifest": func() error {
			data, _ := os.ReadFile(manifestPath)
			return os.WriteFile(manifestPath, bytes.Replace(data, []byte(`"read":0`), []byte(`"read":1`), 1), 0o600)
		},
		"changed": func() error {
			err := os.WriteFile(blobPath, []byte("누락"), 0o600)
			_, readErr := bed.Store.Get(t.Context(), blob)
			require.ErrorIs(t, readErr, store.ErrCorrupt)
			return err
		},
	} {
		require.False(t, built(), name)
		require.NoError(t, damage())
		require.True(t, built(), name)
	}
}

func TestRacingPinsAgree(t *testing.T) {
	record := store.At[int](testbed.Start(t).Store, "말뭉치/pin")
	got, errs := make([]int, 16), make([]error, 16)
	var racers sync.WaitGroup
	for i := range got {
		racers.Go(func() { got[i], errs[i] = record.PutIfAbsent(t.Context(), i) })
	}
	racers.Wait()
	for i := range got {
		require.NoError(t, errs[i])
		require.Equal(t, got[0], got[i])
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	bed := testbed.Start(t)
	require.NoError(t, os.WriteFile(onDisk(bed, "later.json"), []byte(`{"format": 3, "value": 1}`), 0o600))
	_, err := store.At[int](bed.Store, "later").Get(t.Context())
	require.ErrorContains(t, err, "has format 3")
	require.NotErrorIs(t, err, store.ErrCorrupt)
}
