package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"nuruk/infra/disk"
	"nuruk/pipeline/testbed"
)

// writeCorpus draws Korean and English Wikipedia articles at random into files of one size. The text repeats.
func writeCorpus(data, dir string, megabytes, files int) error {
	var texts [][]byte
	for _, name := range []string{"ko-wiki", "en-wiki"} {
		articles, err := testbed.ReadTexts(filepath.Join(data, "corpus", name+".jsonl.gz"), "text")
		if err != nil {
			return err
		}
		for _, article := range articles {
			quoted, _ := json.Marshal(article)
			texts = append(texts, quoted)
		}
	}
	random := rand.New(rand.NewPCG(7, 0))
	for file := range files {
		err := disk.Write(filepath.Join(dir, fmt.Sprintf("%03d.jsonl", file)), func(w io.Writer) error {
			for left, n := megabytes*1e6/files, 0; left > 0; n++ {
				written, err := fmt.Fprintf(w, `{"id":"%d-%d","text":%s}`+"\n", file, n, texts[random.IntN(len(texts))])
				left -= written
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// tinyShards makes a shard of each document of [writeTiny].
const tinyShards = "shard_size: 20"

// writeTiny writes two distinct documents to a file, as a slice of a large one has two shards.
func writeTiny(dir string, documents int) error {
	const line = `{"text":"%07d번째 문서"}` + "\n"
	for n := 0; n < documents; n += 2 {
		path := filepath.Join(dir, fmt.Sprintf("%03d/%06d.jsonl", n/1000, n))
		lines := fmt.Appendf(nil, line+line, n, n+1)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, lines, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
