// Formats measures the speed and peak memory of each reader, at one size and at
// ten times that, beside a Python script. Run it from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
	"nuruk/services/ingest"
	"nuruk/services/ingest/format"
)

func main() {
	data := flag.String("data", "../shared/data", "the folder of outside data")
	size := flag.Int("size", 15, "megabytes of text at the smaller size")
	forms := flag.String("forms",
		"jsonl,gzip,zstd,xz,bzip2,zip,tar,json-array,modu,parquet,arrow,csv,markdown,stackexchange,wet,warc",
		"forms of pipeline/testbed/forms.py")
	child := flag.String("read", "", "read this folder, and print seconds, documents and peak kB")
	flag.Parse()
	var err error
	if *child != "" {
		err = read(context.Background(), *child)
	} else {
		err = compare(context.Background(), filepath.Join(*data, "corpus", "ko-wiki.jsonl.gz"), *size, strings.Split(*forms, ","))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, corpus string, megabytes int, forms []string) error {
	py, err := testbed.Outsiders().Install(ctx, func(line string) { log.Print(line) })
	if err != nil {
		return err
	}
	wiki, err := testbed.ReadTexts(corpus, "text")
	if err != nil {
		return err
	}
	fmt.Printf(
		"| Form | MB/s at %d MB | at %d MB | Peak MB at %[1]d MB | at %[2]d MB | Python's MB/s at %[2]d MB | Its peak MB | Speed ratio |\n",
		megabytes, 10*megabytes)
	fmt.Println(strings.Repeat("| --- ", 8) + "|")
	for _, form := range forms {
		small, _, err := measure(ctx, py, form, wiki, megabytes)
		if err != nil {
			return err
		}
		large, peer, err := measure(ctx, py, form, wiki, 10*megabytes)
		if err != nil {
			return err
		}
		beside := "| |"
		if peer.speed > 0 {
			beside = fmt.Sprintf("%.0f | %d | %.1f", peer.speed, peer.peak, large.speed/peer.speed)
		}
		fmt.Printf("| %s | %.0f | %.0f | %d | %d | %s |\n", form, small.speed, large.speed, small.peak, large.peak, beside)
	}
	return nil
}

// A result is in megabytes of text a second, and megabytes.
type result struct {
	speed float64
	peak  int
}

// measure repeats the documents up to a size, and reads them in fresh processes on one core.
func measure(
	ctx context.Context, py python.Interpreter, form string, wiki []string, megabytes int,
) (ours, peer result, err error) {
	var texts []string
	for size := 0; size < megabytes*1e6; size += len(texts[len(texts)-1]) {
		texts = append(texts, wiki[len(texts)%len(wiki)])
	}
	dir, err := os.MkdirTemp("", "nuruk-formats-")
	if err != nil {
		return ours, peer, err
	}
	defer os.RemoveAll(dir)
	if err := testbed.WriteForms(ctx, py, texts, dir, form); err != nil {
		return ours, peer, err
	}
	parse := func(output string) (r result, err error) {
		var seconds float64
		var documents int
		if _, err = fmt.Sscan(output, &seconds, &documents, &r.peak); err == nil && documents != len(texts) {
			err = fmt.Errorf("%s gave %d documents of %d", form, documents, len(texts))
		}
		return result{float64(megabytes) / seconds, r.peak * 1024 / 1e6}, err
	}

	self := exec.CommandContext(ctx, os.Args[0], "-read", filepath.Join(dir, form))
	self.Env, self.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	output, err := self.Output()
	if err == nil {
		ours, err = parse(string(output))
	}
	if err != nil {
		return ours, peer, err
	}
	var printed strings.Builder
	files, _ := filepath.Glob(filepath.Join(dir, form, "*"))
	err = py.Run(ctx, python.Command{Module: "tools/bench/formats/readers.py", Args: []string{form, files[0]}, Output: &printed})
	if err == nil && printed.Len() > 0 {
		peer, err = parse(printed.String())
	}
	return ours, peer, err
}

// read does what ingest does short of storing shards, NFC included.
func read(ctx context.Context, dir string) error {
	start, documents := time.Now(), 0
	files, _, err := ingest.List(ctx, dir, "")
	for i := 0; i < len(files) && err == nil; i++ {
		err = ingest.Read(ctx, files[i], format.Options{}, func(record format.Record) error {
			ingest.Judge(record, run.Reading{})
			if record.Skipped == "" && record.Err == nil {
				documents++
			}
			return nil
		})
	}
	seconds := time.Since(start).Seconds()
	if err != nil {
		return err
	}
	status, err := os.ReadFile("/proc/self/status")
	if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
		fmt.Println(seconds, documents, strings.Fields(peak)[0])
	}
	return err
}
