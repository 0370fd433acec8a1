package source

import (
	"context"
	"errors"
	"io"

	"nuruk/schemas/run"
)

// Join returns sections end to end.
func Join(sections []*io.SectionReader) *io.SectionReader {
	var size int64
	for _, section := range sections {
		size += section.Size()
	}
	return io.NewSectionReader(joined(sections), 0, size)
}

type joined []*io.SectionReader

func (j joined) ReadAt(p []byte, offset int64) (done int, err error) {
	for _, section := range j {
		if offset >= section.Size() {
			offset -= section.Size()
			continue
		}
		want := min(int64(len(p)-done), section.Size()-offset)
		n, err := section.ReadAt(p[done:][:want], offset)
		done += n
		if int64(n) < want {
			return done, errors.Join(io.ErrUnexpectedEOF, err)
		} else if done == len(p) {
			return done, nil
		}
		offset = 0
	}
	return done, io.EOF
}

type parts struct {
	io.ReaderAt
	open []Reader
}

func openParts(ctx context.Context, files []run.File) (Reader, error) {
	var whole parts
	var sections []*io.SectionReader
	for _, file := range files {
		part, err := Open(ctx, file)
		if err != nil {
			return nil, errors.Join(err, whole.Close())
		}
		whole.open, sections = append(whole.open, part), append(sections, io.NewSectionReader(part, 0, file.Size))
	}
	whole.ReaderAt = Join(sections)
	return whole, nil
}

func (p parts) Close() (err error) {
	for _, part := range p.open {
		err = errors.Join(err, part.Close())
	}
	return err
}
