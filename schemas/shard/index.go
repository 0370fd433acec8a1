package shard

import (
	"fmt"
	"strconv"
	"strings"
)

// An Index finds a document's row among those of one stage.
type Index[T any] map[string]T

// IndexOf leaves a zero row for documents that cannot be told apart.
// In a shard of format 1, those are ones that share a line and have no ids.
func IndexOf[T interface{ Reference() Ref }](rows []T) Index[T] {
	index := Index[T]{}
	for _, row := range rows {
		key := row.Reference().Key()
		if _, taken := index[key]; taken {
			row = *new(T)
		}
		index[key] = row
	}
	return index
}

// Find returns the row of a document, or of the one that it is a version of. It is zero if there is none.
func (index Index[T]) Find(ref Ref) T {
	for {
		row, found := index[ref.Key()]
		if found || ref.Version == "" {
			return row
		}
		ref.Version = ref.Version[:max(strings.LastIndexByte(ref.Version, '.'), 0)]
	}
}

// WithVersion returns the reference to the nth text that a stage makes of the document.
func (r Ref) WithVersion(n int) Ref {
	r.Version = strings.TrimPrefix(fmt.Sprintf("%s.%d", r.Version, n), ".")
	return r
}

// LastVersion returns the n of the last call of [Ref.WithVersion], or 0.
func (r Ref) LastVersion() int {
	n, _ := strconv.Atoi(r.Version[strings.LastIndexByte(r.Version, '.')+1:])
	return n
}
