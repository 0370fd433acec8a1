package shardfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"

	"nuruk/schemas/shard"
)

// Blocks is the table of a shard of documents, with which one of them can be read without the rest.
// For each block it holds three little-endian uint32: its end, its CRC-32, and the number of lines that end before it.
type Blocks []byte

const entrySize = 12

// BlocksOf returns the table of a shard that a [Writer] made, given the place of each document.
func BlocksOf(data []byte, places []int64) (table Blocks) {
	for n, from := int64(0), len(frameHeader); from < len(data); n++ {
		to := from + 3 + (int(data[from])|int(data[from+1])<<8|int(data[from+2])<<16)>>3
		started, _ := slices.BinarySearch(places, n*blockSize+1)
		table = binary.LittleEndian.AppendUint32(table, uint32(to))
		table = binary.LittleEndian.AppendUint32(table, crc32.ChecksumIEEE(data[from:to]))
		table = binary.LittleEndian.AppendUint32(table, uint32(started-1))
		from = to
	}
	return table
}

func (b Blocks) end(n int) int64       { return int64(binary.LittleEndian.Uint32(b[entrySize*n:])) }
func (b Blocks) linesBefore(n int) int { return int(binary.LittleEndian.Uint32(b[entrySize*n+8:])) }

// Range returns where block n lies in the shard, and its checksum.
func (b Blocks) Range(n int) (from, to int64, crc uint32) {
	from = int64(len(frameHeader))
	if n > 0 {
		from = b.end(n - 1)
	}
	return from, b.end(n), binary.LittleEndian.Uint32(b[entrySize*n+4:])
}

// DecodeBlock decompresses one block.
func DecodeBlock(block []byte) ([]byte, error) {
	frame := append([]byte(frameHeader), block...)
	frame[len(frameHeader)] |= lastBlock
	plain := bytes.NewBuffer(make([]byte, 0, blockSize+bytes.MinRead))
	err := Lines(frame, func(r io.Reader) error {
		_, err := plain.ReadFrom(r)
		return err
	})
	return plain.Bytes(), err
}

// Document returns the document of a row, counted from 0, from blocks that are decompressed.
func (b Blocks) Document(row int, block func(n int) ([]byte, error)) (doc shard.Document, err error) {
	count := len(b) / entrySize
	// The document starts after the line before it, so reading starts in the block where that line ends.
	first := max(sort.Search(count, func(n int) bool { return b.linesBefore(n) >= row })-1, 0)
	var line []byte
	for n := first; n < count; n++ {
		plain, err := block(n)
		if err != nil {
			return doc, err
		}
		for range row - b.linesBefore(n) {
			_, plain, _ = bytes.Cut(plain, []byte("\n"))
		}
		part, _, ends := bytes.Cut(plain, []byte("\n"))
		line = append(line, part...)
		if ends {
			return doc, parse(line, &doc, new([]byte))
		}
	}
	return doc, fmt.Errorf("the shard has no row %d", row)
}
