package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The Arrow library allocates whatever a file's metadata says that it needs, and a Go process cannot recover
// from that. So this file checks those counts first. The numbers of the fields are from Arrow's .fbs files.

var errArrowMetadata = errors.New("its Arrow metadata claims more than it holds")

// A flatTable is a table of a FlatBuffer. A method panics if it leads outside the buffer, and [reader.read] recovers.
type flatTable struct{ flatbuffers.Table }

func rootOf(data []byte) flatTable {
	return flatTable{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

// offset is zero for a field that is absent.
func (t flatTable) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*field)))
}

func (t flatTable) at(place flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(place)}}
}

func (t flatTable) child(field int) flatTable {
	if t.offset(field) == 0 {
		panic(errArrowMetadata)
	}
	return t.at(t.Pos + t.offset(field))
}

// vector returns the place of each element.
func (t flatTable) vector(field, elementSize int) (places []flatbuffers.UOffsetT) {
	offset := t.offset(field)
	if offset == 0 {
		return nil
	} else if t.VectorLen(offset) > len(t.Bytes)/elementSize {
		panic(errArrowMetadata)
	}
	for i := range t.VectorLen(offset) {
		places = append(places, t.Vector(offset)+flatbuffers.UOffsetT(i*elementSize))
	}
	return places
}

// checkSchema also counts the fields, since offsets that go round would give them no end.
func checkSchema(schema flatTable) {
	const fields, metadata, children, fieldMetadata, deepest = 1, 2, 5, 6, 64
	left := len(schema.Bytes) / 4
	var check func(parent flatTable, vector, depth int)
	check = func(parent flatTable, vector, depth int) {
		for _, place := range parent.vector(vector, 4) {
			field := parent.at(place)
			if left -= 1 + len(field.vector(fieldMetadata, 4)); left < 0 || depth > deepest {
				panic(errArrowMetadata)
			}
			check(field, children, depth+1)
		}
	}
	schema.vector(metadata, 4)
	check(schema, fields, 0)
}

// checkMessage returns the size of the body that follows a message's metadata.
func checkMessage(data []byte) (bodySize int64) {
	const headerType, header, bodyLength, metadata = 1, 2, 3, 4
	const schema, dictionaryBatch, recordBatch = 1, 2, 3
	message := rootOf(data)
	message.vector(metadata, 4)
	switch message.GetByteSlot(4+2*headerType, 0) {
	case schema:
		checkSchema(message.child(header))
	case dictionaryBatch:
		checkBatch(message.child(header).child(1))
	case recordBatch:
		checkBatch(message.child(header))
	}
	return message.GetInt64Slot(4+2*bodyLength, 0)
}

func checkBatch(batch flatTable) {
	const variadicBufferCounts = 4
	for _, place := range batch.vector(variadicBufferCounts, 8) {
		if batch.GetUint64(place) > uint64(len(batch.Bytes)) {
			panic(errArrowMetadata)
		}
	}
}

// readMessage returns a message's prefix and metadata as they are, and the size of its body, which comes next.
func readMessage(in io.Reader) (start []byte, bodySize int64, err error) {
	var copied bytes.Buffer
	size := uint32(math.MaxUint32) // the marker that comes before the size, except in old files
	for n := 0; n < 2 && size == math.MaxUint32 && err == nil; n++ {
		err = binary.Read(io.TeeReader(in, &copied), binary.LittleEndian, &size)
	}
	if err != nil || size == 0 { // the end
		return copied.Bytes(), 0, err
	} else if size > MaxRecord {
		return nil, 0, errArrowMetadata
	}
	prefix := copied.Len()
	if _, err := io.CopyN(&copied, in, int64(size)); err != nil {
		return nil, 0, err
	}
	return copied.Bytes(), checkMessage(copied.Bytes()[prefix:]), nil
}

// checkedStream passes an Arrow stream on, and checks each message before any of it.
func checkedStream(in io.Reader) io.Reader {
	message := io.MultiReader()
	return readFunc(func(p []byte) (int, error) {
		if n, err := message.Read(p); n > 0 || err != io.EOF { // a wrapped EOF is a cut
			return n, nilIfEOF(err)
		}
		start, bodySize, err := readMessage(in)
		if err != nil {
			return 0, err
		}
		message = io.MultiReader(bytes.NewReader(start), io.LimitReader(in, bodySize))
		return message.Read(p)
	})
}

func nilIfEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut
		return nil
	}
	return err
}

// checkArrowFile checks the footer, and each message that it points at.
func checkArrowFile(content *io.SectionReader) error {
	const schema, dictionaries, batches, metadata, blockSize = 1, 2, 3, 4, 24
	var trailer [10]byte // the footer's size, and ARROW1
	_, err := content.ReadAt(trailer[:], content.Size()-int64(len(trailer)))
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if err != nil || string(trailer[4:]) != "ARROW1" || size > min(content.Size(), MaxRecord) {
		return errors.New("the Arrow footer is missing")
	}
	data := make([]byte, size)
	if _, err := content.ReadAt(data, content.Size()-int64(len(trailer))-size); err != nil {
		return err
	}
	footer := rootOf(data)
	footer.vector(metadata, 4)
	checkSchema(footer.child(schema))
	for _, block := range slices.Concat(footer.vector(dictionaries, blockSize), footer.vector(batches, blockSize)) {
		offset, metadataSize := footer.GetInt64(block), int64(footer.GetUint32(block+8))
		if metadataSize > content.Size() || footer.GetUint64(block+16) > uint64(content.Size()) {
			return errArrowMetadata
		}
		if _, _, err := readMessage(io.NewSectionReader(content, offset, metadataSize)); err != nil {
			return err
		}
	}
	return nil
}
