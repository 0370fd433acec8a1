package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"golang.org/x/term"

	"nuruk/pipeline/export"
	"nuruk/tools/nuruk/internal/progress"
)

// A console is where a command writes: results to out, and all else to the log.
type console struct {
	out, stderr io.Writer // both inert
	// rawOut is standard output itself, for data that a program reads.
	rawOut  io.Writer
	display *progress.Display
	log     *slog.Logger
}

// show prints a result as JSON or for a person, unless getting it failed.
func show(con *console, asJSON bool, result any, err error, forPerson func(io.Writer)) error {
	if err != nil {
		return err
	} else if asJSON {
		return export.JSON(con.out, result)
	}
	forPerson(con.out)
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// result prints a value as JSON, or else a line.
func (con *console) result(asJSON bool, value any, line string) error {
	if asJSON {
		return export.JSON(con.out, value)
	}
	_, err := fmt.Fprintln(con.out, line)
	return err
}
