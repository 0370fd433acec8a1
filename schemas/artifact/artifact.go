// Package artifact names stored results by their content and by the work that
// made them.
package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/blake3"
)

// A Blob is an immutable object, named by its bytes.
type Blob struct {
	BLAKE3 string `json:"blake3"`
	Size   int64  `json:"size"`
}

// BlobOf returns the name of data.
func BlobOf(data []byte) Blob {
	namer := NewNamer()
	_, _ = namer.Write(data)
	return namer.Blob()
}

// A Namer names the bytes that are written to it. Each is hashed several times on its
// way to the dataset, and BLAKE3 is fast on processors that have no SHA instructions.
type Namer struct {
	hash *blake3.Hasher
	size int64
}

// NewNamer returns a namer that has seen no bytes.
func NewNamer() *Namer { return &Namer{hash: blake3.New()} }

func (n *Namer) Write(data []byte) (int, error) {
	n.size += int64(len(data))
	return n.hash.Write(data)
}

// Blob returns the name of the bytes so far.
func (n *Namer) Blob() Blob { return Blob{hex.EncodeToString(n.hash.Sum(nil)), n.size} }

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
