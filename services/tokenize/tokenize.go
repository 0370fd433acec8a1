// Package tokenize turns each document of a shard into ids.
package tokenize

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/shardfile"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/megatron"
	"nuruk/schemas/run"
)

// Service is the tokenize service.
type Service struct {
	Store *store.Store
	Log   *slog.Logger

	mu     sync.Mutex
	recent *lru.Cache[run.Tokenizer, *loaded]
}

// Routes takes a shard per core.
func (s *Service) Routes() []worker.Route {
	return []worker.Route{worker.OnShard("tokenize", run.StageTokenize, runtime.GOMAXPROCS(0), s.tokenize)}
}

func (s *Service) tokenize(ctx context.Context, job *worker.Job, e event.Shard) (err error) {
	tokenizer := job.Run.Tokenizer
	var reused bool
	e.Tokens, reused, err = store.Once(ctx, s.Store, keys.Tokenize(tokenizer, e.Docs), func() (run.Piece, error) {
		return s.encode(ctx, tokenizer, e.Docs)
	})
	if err != nil {
		return err
	}
	job.Metrics = event.Metrics{
		Reused: reused,
		Bytes:  e.Docs.Size,
		Read:   e.Counts.Kept,
		Kept:   e.Tokens.Documents,
		Tokens: e.Tokens.Tokens,
	}
	return job.Report(ctx, e.Next())
}

func (s *Service) encode(ctx context.Context, tokenizer run.Tokenizer, blob artifact.Blob) (run.Piece, error) {
	if blob == (artifact.Blob{}) {
		return run.Piece{}, nil
	}
	data, err := s.Store.Get(ctx, blob)
	if err != nil {
		return run.Piece{}, err
	}
	encoder, err := s.borrow(ctx, tokenizer)
	if err != nil {
		return run.Piece{}, err
	}
	dataset := megatron.Dataset{
		Index: megatron.Index{Type: tokenizer.IDType()},
		Bin:   slices.Grow(encoder.bin[:0], len(data)/2*tokenizer.IDType().Size()),
	}
	var ids []uint32
	if err := shardfile.Texts(data, func(_ int64, text string) {
		ids = append(encoder.Encode(ids[:0], text), tokenizer.EODID)
		dataset.AddIDs(ids)
	}); err != nil {
		return run.Piece{}, err
	}
	piece, err := artifacts.PutPiece(ctx, s.Store, &dataset)
	encoder.bin = dataset.Bin
	if err == nil { // a request that failed may still be reading it
		s.giveBack(encoder)
	}
	return piece, err
}
