package format

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/go-json-experiment/json"
)

// threads joins answers to their questions on disk, since an answer may come
// years of posts later and a large site's do not fit in memory.
//
// Posts are appended to a log, where each answer points at the one before it in
// its thread. A sparse file, indexed by a question's id, points at the last.
type threads struct {
	log, index *os.File
	writer     *bufio.Writer
	size       int64
}

type (
	// A logEntry stands before each post. Offsets are stored plus one, so that zero is none.
	logEntry struct{ Size, Previous int64 }
	thread   struct{ Question, LastAnswer int64 }
)

const entrySize = 16 // of either

func newThreads() (*threads, error) {
	log, err := scratch()
	if err != nil {
		return nil, err
	}
	index, err := scratch()
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return &threads{log: log, index: index, writer: bufio.NewWriterSize(log, 256<<10)}, nil
}

func (t *threads) close() { _, _ = t.log.Close(), t.index.Close() }

func (t *threads) thread(id uint32) (found thread, err error) {
	entry := io.NewSectionReader(t.index, int64(id)*entrySize, entrySize)
	if err = binary.Read(entry, binary.LittleEndian, &found); errors.Is(err, io.EOF) {
		err = nil
	}
	return found, err
}

func (t *threads) add(p post) error {
	data, err := json.Marshal(p, lenient)
	if err != nil {
		return err
	}
	id := cmp.Or(p.Parent, p.ID)
	th, err := t.thread(id)
	entry := logEntry{Size: int64(len(data))}
	if p.Parent == 0 {
		th.Question = t.size + 1
	} else {
		entry.Previous, th.LastAnswer = th.LastAnswer, t.size+1
	}
	t.size += entrySize + entry.Size
	err = errors.Join(err,
		binary.Write(io.NewOffsetWriter(t.index, int64(id)*entrySize), binary.LittleEndian, th),
		binary.Write(t.writer, binary.LittleEndian, entry))
	_, writeErr := t.writer.Write(data)
	return errors.Join(err, writeErr)
}

func readPost(in io.Reader) (p post, entry logEntry, err error) {
	if err := binary.Read(in, binary.LittleEndian, &entry); err != nil {
		return p, entry, err
	}
	data := make([]byte, entry.Size)
	if _, err = io.ReadFull(in, data); err == nil {
		err = json.Unmarshal(data, &p, lenient)
	}
	return p, entry, err
}

// each visits the questions in the file's order. An answer whose question is
// missing is visited by itself.
func (t *threads) each(visit func(first post, answers []post) error) error {
	if err := t.writer.Flush(); err != nil {
		return err
	}
	posts := bufio.NewReaderSize(io.NewSectionReader(t.log, 0, t.size), 256<<10)
	for offset := int64(0); offset < t.size; {
		p, entry, err := readPost(posts)
		if err != nil {
			return err
		}
		th, err := t.thread(cmp.Or(p.Parent, p.ID))
		var answers []post
		if th.Question == offset+1 {
			answers, err = t.answers(th)
		}
		if err == nil && (p.Parent == 0 || th.Question == 0) {
			err = visit(p, answers)
		}
		if err != nil {
			return err
		}
		offset += entrySize + entry.Size
	}
	return nil
}

func (t *threads) answers(th thread) (answers []post, err error) {
	var size int64
	for at := th.LastAnswer; at > 0; {
		answer, entry, err := readPost(io.NewSectionReader(t.log, at-1, t.size))
		if err != nil {
			return nil, err
		} else if size += entry.Size; size > MaxRecord {
			return nil, errTooLarge
		}
		answers, at = append(answers, answer), entry.Previous
	}
	return answers, nil
}
