// Package artifact names stored results by their content and by the work that
// made them.
package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json"
)

// A Blob is an immutable object, named by its bytes.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// BlobOf returns the name of data.
func BlobOf(data []byte) Blob {
	sum := sha256.Sum256(data)
	return Blob{SHA256: hex.EncodeToString(sum[:]), Size: int64(len(data))}
}

// A Key names a piece of work by everything that decides its result.
type Key string

// KeyOf returns the key for a kind of work and its inputs, which must be JSON
// values. Tag a new field of an input omitzero, and the keys of results that
// are already stored stay valid.
func KeyOf(kind string, inputs ...any) Key {
	hash := sha256.New()
	if err := json.MarshalWrite(hash, inputs, json.Deterministic(true)); err != nil {
		panic(fmt.Sprintf("key of %s: %v", kind, err))
	}
	return Key(kind + "/" + hex.EncodeToString(hash.Sum(nil)[:20]))
}
