// Package recent caches a few values that are slow to load.
package recent

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"nuruk/schemas/artifact"
)

// A Cache holds the values that were used last. Its zero value is ready to use.
type Cache[V any] struct {
	mu     sync.Mutex
	values *lru.Cache[artifact.Key, V]
}

// Get returns the value that is loaded from some JSON value, and calls load if the cache lacks it.
func (r *Cache[V]) Get(from any, load func() (V, error)) (value V, err error) {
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
