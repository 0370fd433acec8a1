package main

import (
	"fmt"
	"io"
	"strings"
)

// An inertWriter keeps text from a corpus or a log from steering the terminal. It spells out every
// control character but tab and newline, in a way that a reader of JSON takes for the same character.
type inertWriter struct {
	w io.Writer
	// held says that the last write ended in the first byte of what may be a C1 control.
	held bool
}

func inert(w io.Writer) *inertWriter { return &inertWriter{w: w} }

func (i *inertWriter) Write(data []byte) (int, error) {
	const c1Lead = 0xC2
	out := make([]byte, 0, len(data))
	for _, b := range data {
		c1 := i.held && 0x80 <= b && b <= 0x9F
		if i.held && !c1 {
			out = append(out, c1Lead)
		}
		i.held = b == c1Lead
		switch {
		case c1, b == 0x7F, b < ' ' && b != '\t' && b != '\n':
			out = fmt.Appendf(out, `\u%04x`, b)
		case !i.held:
			out = append(out, b)
		}
	}
	_, err := i.w.Write(out)
	return len(data), err
}

// formulaStarts are the characters with which a cell becomes a formula in a spreadsheet.
const formulaStarts = "=+-@\t\r"

// A formulaGuard takes ClickHouse's CSV, in which every text is quoted,
// and puts an apostrophe before each that would be a formula.
type formulaGuard struct {
	w      io.Writer
	quoted bool
	last   byte
	opened bool // the last byte began a cell's text
}

func (g *formulaGuard) Write(data []byte) (int, error) {
	out := make([]byte, 0, len(data))
	for _, b := range data {
		if g.opened && strings.IndexByte(formulaStarts, b) >= 0 {
			out = append(out, '\'')
		}
		g.opened = b == '"' && !g.quoted && g.last != '"' // two in a row are a quotation mark in the text
		if b == '"' {
			g.quoted = !g.quoted
		}
		g.last = b
		out = append(out, b)
	}
	_, err := g.w.Write(out)
	return len(data), err
}
