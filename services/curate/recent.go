package curate

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"nuruk/schemas/artifact"
)

// recent is a small cache for values that are slow to load. Its zero value is ready to use.
type recent[V any] struct {
	mu     sync.Mutex
	values *lru.Cache[artifact.Key, V]
}

func (r *recent[V]) get(from any, load func() (V, error)) (value V, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil {
		r.values, _ = lru.New[artifact.Key, V](4)
	}
	key := artifact.KeyOf("loaded", from)
	value, have := r.values.Get(key)
	if !have {
		if value, err = load(); err == nil {
			r.values.Add(key, value)
		}
	}
	return value, err
}
