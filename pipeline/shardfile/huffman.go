package shardfile

import (
	"bytes"
	"encoding/binary"

	"github.com/klauspost/compress/huff0"
)

// A huffmanWriter writes a zstd frame (RFC 8878) whose blocks hold only Huffman-coded literals.
// On prose, looking for matches takes as long as tokenizing, and saves a further third of the bytes.
type huffmanWriter struct {
	out     *bytes.Buffer
	block   []byte
	scratch huff0.Scratch
}

const (
	// frameHeader is the magic number, no optional field, and a window of 128 KiB.
	frameHeader = "\x28\xb5\x2f\xfd\x00\x38"
	blockSize   = 128 << 10
	// Shorter literals would need another form of header.
	leastToCode = 1 << 10

	lastBlock       = 1
	compressedBlock = 2 << 1
	// Four streams with their own table, and sizes of 18 bits.
	codedLiterals = 2 | 3<<2
)

func newHuffmanWriter(out *bytes.Buffer) *huffmanWriter {
	out.WriteString(frameHeader)
	return &huffmanWriter{out: out, scratch: huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 6}}
}

func (h *huffmanWriter) write(data []byte) {
	for len(data) > 0 {
		n := min(len(data), blockSize-len(h.block))
		h.block, data = append(h.block, data[:n]...), data[n:]
		if len(h.block) == blockSize {
			h.flush(0)
		}
	}
}

func (h *huffmanWriter) flush(flags int) {
	put := func(value, size int) { h.out.Write(binary.LittleEndian.AppendUint64(nil, uint64(value))[:size]) }
	if coded, _, err := huff0.Compress4X(h.block, &h.scratch); err != nil || len(h.block) < leastToCode {
		put(flags|len(h.block)<<3, 3)
		h.out.Write(h.block)
	} else {
		put(flags|compressedBlock|(5+len(coded)+1)<<3, 3)
		put(codedLiterals|len(h.block)<<4|len(coded)<<22, 5)
		h.out.Write(coded)
		put(0, 1) // no sequences
	}
	h.block = h.block[:0]
}
