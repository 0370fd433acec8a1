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
	var reused bool
	if e.Tokens, reused, err = s.once(ctx, job.Run.Tokenizer, e.Docs); err != nil {
		return err
	}
	if restating := job.Corpus.Restating(); len(restating) > 0 && job.Run.Validation > 0 {
		if e.Trail.SourceTokens, err = s.sources(ctx, job.Run.Tokenizer, e.Docs, e.Trail.Step(restating[0].Name).Input); err != nil {
			return err
		}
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

func (s *Service) once(ctx context.Context, tokenizer run.Tokenizer, docs artifact.Blob) (_ run.Piece, reused bool, _ error) {
	return store.Once(ctx, s.Store, keys.Tokenize(tokenizer, docs), func() (run.Piece, error) {
		return s.encode(ctx, tokenizer, docs)
	})
}

// sources returns the ids of the text that each document was made from.
func (s *Service) sources(ctx context.Context, tokenizer run.Tokenizer, blob, originals artifact.Blob) (run.Piece, error) {
	piece, _, err := store.Once(ctx, s.Store, keys.SourceTokens(tokenizer, blob, originals), func() (run.Piece, error) {
		docs, err := artifacts.WithOriginals(ctx, s.Store, blob, originals)
		if err != nil {
			return run.Piece{}, err
		}
		for i := range docs {
			docs[i].Text = docs[i].Original
		}
		texts, err := artifacts.PutRows(ctx, s.Store, docs)
		if err != nil {
			return run.Piece{}, err
		}
		return s.encode(ctx, tokenizer, texts)
	})
	return piece, err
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
