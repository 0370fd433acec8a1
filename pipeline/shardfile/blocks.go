package shardfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"nuruk/schemas/shard"
)

// Blocks is the table of a shard of documents, with which one of them can be read without
// the rest. For each block it holds the end and the CRC-32, as little-endian uint32.
type Blocks []byte

// BlocksOf returns the table of a shard that a [Writer] made.
func BlocksOf(data []byte) (table Blocks) {
	for from := len(frameHeader); from < len(data); {
		to := from + 3 + (int(data[from])|int(data[from+1])<<8|int(data[from+2])<<16)>>3
		table = binary.LittleEndian.AppendUint32(table, uint32(to))
		table = binary.LittleEndian.AppendUint32(table, crc32.ChecksumIEEE(data[from:to]))
		from = to
	}
	return table
}

// Range returns where block n lies in the shard, and its checksum.
func (b Blocks) Range(n int) (from, to int64, crc uint32) {
	from = int64(len(frameHeader))
	if n > 0 {
		from = int64(binary.LittleEndian.Uint32(b[8*n-8:]))
	}
	return from, int64(binary.LittleEndian.Uint32(b[8*n:])), binary.LittleEndian.Uint32(b[8*n+4:])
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

// Document returns the document at a place, from blocks that are decompressed.
func (b Blocks) Document(at int64, block func(n int) ([]byte, error)) (doc shard.Document, err error) {
	var line []byte
	for n, skip := int(at/blockSize), int(at%blockSize); n < len(b)/8; n, skip = n+1, 0 {
		plain, err := block(n)
		if err != nil {
			return doc, err
		}
		part, _, ends := bytes.Cut(plain[min(skip, len(plain)):], []byte("\n"))
		line = append(line, part...)
		if ends {
			return doc, parse(line, &doc, new([]byte))
		}
	}
	return doc, fmt.Errorf("the shard has no document at %d", at)
}
