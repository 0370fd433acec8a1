package store

import (
	"context"
	"errors"

	"nuruk/schemas/artifact"
)

// A Manifest is the result of a piece of work.
type Manifest interface {
	// Blobs lists what the result refers to. It stands only while they do.
	Blobs() []artifact.Blob
}

// ManifestAt returns the record for the result of the work that key names.
func ManifestAt[T any](s *Store, key artifact.Key) Record[T] {
	return At[T](s, "manifests/"+string(key))
}

// Find returns the result of the work that key names, or nil if it is to do.
func Find[T Manifest](ctx context.Context, s *Store, key artifact.Key) (*T, error) {
	result, _, err := find[T](ctx, s, key)
	return result, err
}

// find also reports whether a damaged result is in the way.
func find[T Manifest](ctx context.Context, s *Store, key artifact.Key) (result *T, damaged bool, err error) {
	result, err = ManifestAt[T](s, key).Get(ctx)
	if errors.Is(err, ErrCorrupt) {
		return nil, true, nil
	} else if result == nil {
		return nil, false, err
	}
	if whole, err := s.Has(ctx, (*result).Blobs()...); !whole {
		return nil, true, err
	}
	return result, false, nil
}

// Once returns the stored result of the work that key names, or calls build
// and stores its result. Within a process, one worker builds while the others
// wait. Processes that race all go on with the first result.
func Once[T Manifest](ctx context.Context, s *Store, key artifact.Key, build func() (T, error)) (result T, reused bool, err error) {
	release, err := s.claim(ctx, key)
	if err != nil {
		return result, false, err
	}
	defer release()
	found, damaged, err := find[T](ctx, s, key)
	if err != nil {
		return result, false, err
	} else if found != nil {
		return *found, true, nil
	}
	if result, err = build(); err != nil {
		return result, false, err
	}
	if damaged {
		return result, false, ManifestAt[T](s, key).Put(ctx, result)
	}
	result, err = ManifestAt[T](s, key).Pin(ctx, result)
	return result, false, err
}

func (s *Store) claim(ctx context.Context, key artifact.Key) (release func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := s.building.LoadOrStore(key, mine)
		if !taken {
			return func() {
				s.building.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
