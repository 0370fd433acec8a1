package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"nuruk/infra/disk"
	"nuruk/pipeline/testbed"
)

// A planted is a copy, by the numbers of both documents, which are their ids.
type planted struct {
	original, copy int
	kind           string
}

// document is twenty real sentences in a row that its number chooses, so any amount of text is distinct.
func document(sentences []string, n int) string {
	random, chosen := rand.New(rand.NewPCG(uint64(n), 1)), make([]string, 20)
	for i := range chosen {
		chosen[i] = sentences[random.IntN(len(sentences))]
	}
	return strings.Join(chosen, " ")
}

// writeCorpus makes every tenth document a copy of one from anywhere before it.
func writeCorpus(data, language, dir string, megabytes, files int) (documents int, copies []planted, err error) {
	articles, err := testbed.ReadTexts(filepath.Join(data, "corpus", language+"-wiki.jsonl.gz"), "text")
	var sentences []string
	for line := range strings.Lines(strings.ReplaceAll(strings.Join(articles, "\n"), ". ", ".\n")) {
		if len(line) > 40 {
			sentences = append(sentences, strings.TrimSpace(line))
		}
	}
	random, copied, kinds := rand.New(rand.NewPCG(7, 0)), map[int]bool{}, testbed.CopyKinds()
	next := func() string {
		if documents%10 != 9 {
			return document(sentences, documents)
		}
		p := planted{random.IntN(documents), documents, kinds[len(copies)%len(kinds)]}
		for copied[p.original] || p.original%10 == 9 {
			p.original = random.IntN(documents)
		}
		copied[p.original], copies = true, append(copies, p)
		return testbed.Copy(random, document(sentences, p.original), p.kind)
	}
	for file := 0; file < files && err == nil; file++ {
		err = disk.Write(filepath.Join(dir, fmt.Sprintf("%03d.jsonl", file)), func(w io.Writer) error {
			for left := megabytes * 1e6 / files; left > 0; documents++ {
				text, _ := json.Marshal(next())
				written, err := fmt.Fprintf(w, `{"id":"%d","text":%s}`+"\n", documents, text)
				left -= written
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return documents, copies, err
}
