// Package fasttext reads the classifiers that the fastText library saves, as .bin or .ftz, and predicts as it does.
package fasttext

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	magic         = 793712314
	newestVersion = 12
	supervised    = 3
)

// The losses, as a file numbers them.
const (
	hierarchicalSoftmax = 1 + iota
	negativeSampling
	softmax
	oneVsAll
)

// Limits, far above those of any published model, that bound the work for one word.
const mostDimensions, longestGram = 1 << 16, 64

// ErrFormat means that a file is no classifier of fastText's, or is damaged.
var ErrFormat = errors.New("it is not a whole fastText classifier")

// A header is the start of a file, with the arguments of its training. Like all that follows, it is little-endian.
type header struct {
	Magic, Version                          int32
	Dim, Window, Epochs, MinCount, Negative int32
	WordNgrams, Loss, Model, Buckets        int32
	MinN, MaxN, UpdateRate                  int32
	Sampling                                float64
	Entries, Words, Labels                  int32
	Tokens                                  int64
	// Pruned is how many buckets a pruned model has kept, and is negative for any other.
	Pruned int64
}

// Read reads a file of a known size. It allocates no more than a small multiple of that, whatever the file claims.
func Read(from io.Reader, size int64) (*Model, error) {
	r := &reader{from: bufio.NewReaderSize(from, 1<<16), left: size}
	m := &Model{header: value[header](r)}
	r.require(m.Magic == magic, "it does not begin as one")
	r.require(m.Version <= newestVersion, "its format %d is unknown", m.Version)
	r.require(m.Model == supervised, "it holds word vectors")
	r.require(hierarchicalSoftmax <= m.Loss && m.Loss <= oneVsAll, "its loss %d is unknown", m.Loss)
	r.require(0 < m.Dim && m.Dim <= mostDimensions, "it has %d dimensions", m.Dim)
	if m.Version == 11 { // that version's classifiers ignored the argument
		m.MaxN = 0
	}
	r.require(m.MaxN <= longestGram && m.WordNgrams <= longestGram, "its n-grams are longer than %d", longestGram)
	r.require(m.Buckets > 0 || m.Buckets == 0 && m.MaxN <= 0 && m.WordNgrams <= 1, "it has n-grams and %d buckets", m.Buckets)

	m.readDictionary(r)
	rows := int64(m.Words) + int64(m.Buckets)
	if m.Pruned >= 0 {
		rows = int64(m.Words) + m.Pruned
	}
	quantized := value[bool](r)
	m.input = readMatrix(r, quantized, rows, int64(m.Dim))
	m.output = readMatrix(r, value[bool](r) && quantized, int64(m.Labels), int64(m.Dim))

	r.require(r.left == 0, "%d bytes follow its end", r.left)
	if r.err != nil {
		return nil, r.err
	} else if _, err := io.Copy(io.Discard, r.from); err != nil { // a source may find damage only at its end
		return nil, err
	}
	return m, nil
}

func (m *Model) readDictionary(r *reader) {
	const shortestEntry = 10
	r.require(m.Words >= 0 && m.Labels > 0 && m.Words+m.Labels == m.Entries, "its words and labels do not add up")
	if !r.has(int64(m.Entries), shortestEntry) {
		return
	}
	m.entries = make(map[string]int32, m.Entries)
	var counts []int64
	for id := int32(0); id < m.Entries && r.err == nil; id++ {
		name, count, isLabel := r.name(), value[int64](r), value[bool](r)
		r.require(isLabel == (id >= m.Words), "its words do not come before its labels")
		m.entries[name] = id
		if isLabel {
			r.require(0 <= count && count < unbuilt, "a label is counted %d times", count)
			m.labels, counts = append(m.labels, name), append(counts, count)
		}
	}
	m.kept = map[uint32]int32{}
	for _, pair := range values[[2]int32](r, max(m.Pruned, 0)) {
		r.require(0 <= pair[1] && int64(pair[1]) < m.Pruned, "a bucket has no row")
		m.kept[uint32(pair[0])] = pair[1]
	}
	if m.Loss == hierarchicalSoftmax && r.err == nil {
		m.tree = huffman(counts)
	}
}

// A reader reads nothing more after its first error, and gives zero values.
type reader struct {
	from *bufio.Reader
	left int64
	err  error
}

func (r *reader) require(ok bool, format string, args ...any) bool {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
	}
	return r.err == nil
}

// has reports whether so many items of a size can fit in the rest of the file.
func (r *reader) has(count, size int64) bool {
	return r.require(0 <= count && count <= r.left/size, "it is cut off, or claims more than it holds")
}

func (r *reader) name() string {
	if r.err != nil {
		return ""
	}
	name, err := r.from.ReadString(0)
	if r.require(!errors.Is(err, io.EOF), "it is cut off") {
		r.left, r.err = r.left-int64(len(name)), err
	}
	return strings.TrimSuffix(name, "\x00")
}

func value[T any](r *reader) (v T) {
	if size := int64(binary.Size(v)); r.has(1, size) {
		r.left, r.err = r.left-size, binary.Read(r.from, binary.LittleEndian, &v)
	}
	return v
}

func values[T any](r *reader, count int64) []T {
	size := int64(binary.Size(*new(T)))
	if !r.has(count, size) {
		return nil
	}
	all := make([]T, count)
	r.left -= count * size
	for part := range slices.Chunk(all, 1<<14) { // binary.Read makes a copy of what it reads
		if r.err == nil {
			r.err = binary.Read(r.from, binary.LittleEndian, part)
		}
	}
	return all
}
