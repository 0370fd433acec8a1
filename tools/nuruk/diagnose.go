package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"nuruk/infra/human"
	"nuruk/pipeline/diagnose"
	"nuruk/pipeline/export"
	"nuruk/pipeline/jobs"
)

type diagnoseCmd struct {
	Logs []string `arg:"" name:"log" help:"The logs of one job: files, an attempt's folder, or - for standard input."`
	JSON bool     `help:"Print the diagnosis as JSON."`
}

func (c *diagnoseCmd) Run(con *console) error {
	r := diagnose.NewReader()
	for _, log := range c.Logs {
		if err := readLog(r, log); err != nil {
			return usageError{err}
		}
	}
	d := r.Diagnosis()
	if c.JSON {
		return export.JSON(con.out, d)
	}
	for _, row := range [][2]string{{"class", string(d.Class)}, {"node", d.Node}, {"evidence", d.Evidence}, {"at", d.At}, {"action", string(d.Action)}, {"advice", d.Advice}} {
		fmt.Fprintf(con.out, "%-9s %s\n", row[0], human.Printable(cmp.Or(row[1], "-")))
	}
	return nil
}

func readLog(r *diagnose.Reader, path string) error {
	if path == "-" {
		return r.Read(os.Stdin, "-", "")
	} else if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return r.File(path)
	}
	err := r.File(filepath.Join(path, jobs.LogFile))
	for _, kernel := range diagnose.KernelLogs(path) {
		err = cmp.Or(err, r.File(kernel))
	}
	return err
}
