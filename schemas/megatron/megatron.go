// Package megatron reads and writes Megatron's indexed datasets, with one
// sequence per document. A .bin file is bare ids, and its .idx says where each
// document starts.
package megatron

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"unsafe"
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
	end, size := len(d.Bin), len(ids)*d.Type.Size()
	d.Bin = slices.Grow(d.Bin, size)[:end+size]
	if out := d.Bin[end:]; d.Type == Uint16 {
		for i, id := range ids {
			le.PutUint16(out[2*i:], uint16(id))
		}
	} else if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		copy(out, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(ids))), size))
	} else {
		for i, id := range ids {
			le.PutUint32(out[4*i:], id)
		}
	}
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

// Check says what is wrong if the index does not cover the ids exactly, an id is
// outside the vocabulary, or eod is anywhere but at the end of each document.
func (d *Dataset) Check(vocabSize int, eod uint32) error {
	size, offset := d.Type.Size(), 0
	for n, length := range d.Lengths {
		end := offset + int(length)*size
		if length < 1 || end > len(d.Bin) {
			return fmt.Errorf("the index gives document %d a length of %d, which the ids do not have", n+1, length)
		}
		for ; offset < end; offset += size {
			id := uint32(le.Uint16(d.Bin[offset:]))
			if size == 4 {
				id = le.Uint32(d.Bin[offset:])
			}
			if int(id) >= vocabSize || (id == eod) != (offset+size == end) {
				return fmt.Errorf("document %d has the id %d where it cannot be", n+1, id)
			}
		}
	}
	if offset != len(d.Bin) {
		return errors.New("ids follow the last document of the index")
	}
	return nil
}
