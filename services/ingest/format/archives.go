package format

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/source"
)

// A member is a file in an archive.
type member struct {
	name string
	size int64
	open func() (io.Reader, error) // an *io.SectionReader, if it can be
}

// memberName decodes a name that an archive made on Korean Windows or macOS.
func memberName(raw string) string {
	if !utf8.ValidString(raw) {
		raw, _ = korean.EUCKR.NewDecoder().String(raw)
	}
	return path.Clean("/" + strings.ReplaceAll(norm.NFC.String(raw), `\`, "/"))[1:]
}

func (r *reader) readZip(s stream) error {
	content, release, err := s.seekable()
	if err != nil {
		return err
	}
	defer release()
	archive, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is written under a member's name
		return corrupt(fmt.Errorf("%w (is its end, or its last part, missing?)", err))
	}
	archive.RegisterDecompressor(zip.Deflate,
		func(in io.Reader) io.ReadCloser { return flate.NewReader(bufio.NewReaderSize(in, 32<<10)) })
	archive.RegisterDecompressor(12, func(in io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(in)) })
	var members []member
	for _, file := range archive.File {
		switch {
		case file.Name == "[Content_Types].xml" || file.Name == "mimetype":
			return r.skip(s.source, "an office document")
		case file.Flags&1 != 0:
			return errors.New("it is encrypted; unpack it first")
		case file.Method == 9:
			return errors.New("it is compressed with Deflate64, as Windows does for large files, which is not supported; " +
				"unpack it first, as with unzip or 7z")
		case !slices.Contains([]uint16{zip.Store, zip.Deflate, 12}, file.Method):
			return fmt.Errorf("it is compressed with the zip method %d, which is not supported; unpack it first", file.Method)
		case !file.FileInfo().IsDir():
			members = append(members, member{memberName(file.Name), int64(file.UncompressedSize64), func() (io.Reader, error) {
				opened, err := file.Open()
				return r.expanding(opened), err
			}})
		}
	}
	return r.readMembers(s, "zip", members)
}

// readTar reads members as they come. Parts and zips are read after the rest,
// since they need each other, or their ends.
func (r *reader) readTar(s stream) error {
	var offset int64
	ended := false
	archive := tar.NewReader(readFunc(func(p []byte) (int, error) {
		n, err := s.Read(p)
		offset, ended = offset+int64(n), n == 0 && err != nil
		return n, err
	}))
	copies, err := scratch()
	if err != nil {
		return err
	}
	defer copies.Close()

	var later []member
	for {
		start := offset
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && (!ended || offset-start >= 1024) {
			break
		} else if err != nil {
			return corrupt(fmt.Errorf("the tar archive lacks its end: %w", err))
		}
		m := member{memberName(header.Name), header.Size, func() (io.Reader, error) { return archive, nil }}
		switch {
		case header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink:
			err = r.skip(s.source+"/"+m.name, "a link")
		case !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeXGlobalHeader:
		case source.IsPart(m.name) || strings.EqualFold(path.Ext(m.name), ".zip"):
			var content *io.SectionReader
			if s.random != nil {
				content = io.NewSectionReader(s.random, offset, m.size)
			} else {
				content, err = spool(copies, archive)
			}
			later = append(later, member{m.name, m.size, func() (io.Reader, error) { return content, nil }})
		default:
			err = r.readMembers(s, "tar", []member{m})
		}
		if err != nil {
			return err
		}
	}
	if err := s.drain(); err != nil {
		return err
	}
	return r.readMembers(s, "tar", later)
}

// readMembers reads members in order of name, as it would files in a folder.
func (r *reader) readMembers(s stream, layer string, members []member) error {
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.name, b.name) })
	groups, err := source.Group(members, func(m member) (string, int64) { return m.name, m.size })
	if err != nil {
		return err
	}
	for _, group := range groups {
		if group.NotData != "" {
			err = r.skip(s.source+"/"+group.Name, group.NotData)
		} else {
			err = r.readMember(s.memberOf(layer, group.Name), group.Parts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readMember(s stream, parts []member) error {
	var readers []io.Reader
	var sections []*io.SectionReader
	for _, part := range parts {
		content, err := part.open()
		if err != nil {
			return &Error{s.source, corrupt(err)}
		}
		readers = append(readers, content)
		if section, ok := content.(*io.SectionReader); ok {
			sections = append(sections, section)
		}
	}
	s.Reader = io.MultiReader(readers...)
	if len(sections) == len(parts) {
		s = s.on(source.Join(sections))
	}
	return r.read(s)
}
