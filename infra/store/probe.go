package store

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

// probeKey is an object that is written only to see how the store answers.
const probeKey = "probe"

// ErrUnconditional means that a store would let one process overwrite what another has decided.
var ErrUnconditional = errors.New("the store lacks conditional writes (If-None-Match), without which a finished run " +
	"could be overwritten; upgrade it, or use another")

// prepare creates the bucket if it is missing, and checks the conditional writes.
// A reader needs no writes, so where they are forbidden or throttled the check is left to the first one that matters.
func (s *Store) prepare(ctx context.Context) error {
	err := s.checkConditional(ctx)
	if hasCode(err, minio.NoSuchBucket) {
		made := s.client.MakeBucket(ctx, s.bucket, minio.MakeBucketOptions{}) // another process may win
		if err = s.checkConditional(ctx); hasCode(err, minio.NoSuchBucket) {
			return errors.Join(err, made)
		}
	}
	if hasCode(err, minio.AccessDenied) || isBusy(err) {
		_, err = s.List(ctx, probeKey)
	}
	return err
}

// checkConditional writes one key until the store refuses, which it must do by the second time.
func (s *Store) checkConditional(ctx context.Context) error {
	for i := 0; i < 2 && !s.conditional.Load(); i++ {
		switch err := s.putOnce(ctx, probeKey, []byte("probe"), ifAbsent()); {
		case hasCode(err, minio.PreconditionFailed):
			s.conditional.Store(true)
		case hasStatus(err, http.StatusNotImplemented):
			return ErrUnconditional
		case err != nil:
			return err
		}
	}
	if !s.conditional.Load() {
		return ErrUnconditional
	}
	return nil
}

// Ping fails unless the store takes writes. One that is overloaded may still answer reads.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := s.putOnce(ctx, probeKey, []byte("probe"), ifAbsent())
	if hasStatus(err, http.StatusPreconditionFailed, http.StatusConflict) {
		return nil
	}
	return err
}
