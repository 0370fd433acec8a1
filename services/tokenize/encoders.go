package tokenize

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"nuruk/pipeline/worker"
	"nuruk/schemas/run"
	"nuruk/services/tokenize/bpe"
)

// cachedTokenizers is how many a worker keeps parsed, for runs that share it.
const cachedTokenizers = 4

// A loaded holds a parsed tokenizer, and its idle encoders with their warm caches.
type loaded struct {
	parsed *bpe.Tokenizer
	idle   []*encoder
}

// An encoder keeps its last shard's buffer too, since fresh memory costs as much as filling it.
type encoder struct {
	*bpe.Encoder
	of  *loaded
	bin []byte
}

func (s *Service) borrow(ctx context.Context, tokenizer run.Tokenizer) (*encoder, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.load(tokenizer, func() (*bpe.Tokenizer, error) {
		data, err := s.Store.Get(ctx, tokenizer.File)
		if err != nil {
			return nil, err
		}
		parsed, err := bpe.Parse(data)
		if err != nil {
			return nil, worker.Permanent(err)
		}
		return parsed, nil
	})
	if err != nil {
		return nil, err
	} else if len(l.idle) == 0 {
		return &encoder{Encoder: l.parsed.NewEncoder(), of: l}, nil
	}
	encoder := l.idle[len(l.idle)-1]
	l.idle = l.idle[:len(l.idle)-1]
	return encoder, nil
}

func (s *Service) giveBack(encoder *encoder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	encoder.of.idle = append(encoder.of.idle, encoder)
}

// load returns a tokenizer from the cache, or parses it. The caller holds the lock.
// The end-of-document token is made ordinary text, so that no document can forge a boundary.
func (s *Service) load(tokenizer run.Tokenizer, parse func() (*bpe.Tokenizer, error)) (*loaded, error) {
	if s.recent == nil {
		s.recent, _ = lru.New[run.Tokenizer, *loaded](cachedTokenizers) // the size is valid
	}
	if l, cached := s.recent.Get(tokenizer); cached {
		return l, nil
	}
	parsed, err := parse()
	if err != nil {
		return nil, err
	}
	l := &loaded{parsed: parsed.Without(tokenizer.EOD)}
	s.recent.Add(tokenizer, l)
	return l, nil
}
