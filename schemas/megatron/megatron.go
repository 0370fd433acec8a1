// Package megatron reads and writes Megatron's indexed datasets, with one
// sequence per document. A .bin file is bare ids, and its .idx says where each
// document starts.
package megatron

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"iter"
)

// An IDType is Megatron's code for the integer type of ids.
type IDType uint8

// The types that Megatron chooses between.
const (
	Int32  IDType = 4
	Uint16 IDType = 8
)

// IDTypeFor returns the type that Megatron chooses for a vocabulary.
func IDTypeFor(vocabSize int) IDType {
	if vocabSize < 65_500 {
		return Uint16
	}
	return Int32
}

// Size returns the bytes in an id.
func (t IDType) Size() int {
	if t == Uint16 {
		return 2
	}
	return 4
}

// An Index is the contents of an .idx file.
type Index struct {
	Type    IDType
	Lengths []int32 // the ids in each document
}

const (
	magic      = "MMIDIDX\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00" // with version 1
	headerSize = len(magic) + 1 + 8 + 8
)

var le = binary.LittleEndian

// Write writes the .idx file.
func (x Index) Write(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	put := func(n int64) { _, _ = out.Write(le.AppendUint64(out.AvailableBuffer(), uint64(n))) }
	documents := int64(len(x.Lengths))

	_, _ = out.Write(append([]byte(magic), byte(x.Type)))
	put(documents)
	put(documents + 1)
	for _, length := range x.Lengths {
		_, _ = out.Write(le.AppendUint32(out.AvailableBuffer(), uint32(length)))
	}
	var offset int64
	for _, length := range x.Lengths {
		put(offset)
		offset += int64(length) * int64(x.Type.Size())
	}
	for i := range documents + 1 {
		put(i)
	}
	return out.Flush()
}

// ParseIndex reads an .idx file that has one sequence per document.
func ParseIndex(data []byte) (Index, error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return Index{}, errors.New("not a Megatron index of version 1")
	}
	documents, body := le.Uint64(data[len(magic)+1:]), data[headerSize:]
	if documents > uint64(len(body)) || uint64(len(body)) != documents*(4+8+8)+8 {
		return Index{}, errors.New("the index's size does not match its document count")
	}
	x := Index{Type: IDType(data[len(magic)]), Lengths: make([]int32, documents)}
	_, err := binary.Decode(body, le, x.Lengths)
	return x, err
}

// A Dataset is a .bin file and its index, in memory.
type Dataset struct {
	Index
	Bin []byte
}

// AddIDs appends a document.
func (d *Dataset) AddIDs(ids []uint32) {
	d.Lengths = append(d.Lengths, int32(len(ids)))
	bin := d.Bin
	if d.Type == Uint16 {
		for _, id := range ids {
			bin = le.AppendUint16(bin, uint16(id))
		}
	} else {
		for _, id := range ids {
			bin = le.AppendUint32(bin, id)
		}
	}
	d.Bin = bin
}

// Add appends a document from another dataset of the same type.
func (d *Dataset) Add(document []byte) {
	d.Lengths = append(d.Lengths, int32(len(document)/d.Type.Size()))
	d.Bin = append(d.Bin, document...)
}

// Documents yields the bytes of each document.
func (d *Dataset) Documents() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest := d.Bin
		for _, length := range d.Lengths {
			size := int(length) * d.Type.Size()
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}
