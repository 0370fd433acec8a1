// Tokenizer measures nuruk's tokenizer beside Hugging Face's and gigatoken, each on one core
// and from an empty cache. Run it from the repository's root.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/services/tokenize/bpe"
	"nuruk/tools/bench/internal/timed"
)

//go:embed peers.txt
var peerPins string

func main() {
	data := flag.String("data", "../shared/data", "the folder of outside data")
	name := flag.String("tokenizer", "qwen3", "a folder under its tokenizers/")
	rounds := flag.Int("rounds", 5, "how many times to time each, in turn")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	for _, corpus := range []string{"ko-wiki", "en-wiki"} {
		tokenizer := filepath.Join(*data, "tokenizers", *name, "tokenizer.json")
		if err := compare(context.Background(), tokenizer, filepath.Join(*data, "corpus", corpus+".jsonl.gz"), *rounds); err != nil {
			log.Fatal(err)
		}
	}
}

func compare(ctx context.Context, tokenizerPath, corpus string, rounds int) error {
	py, err := python.Env{Name: "tokenizer-peers", Pins: peerPins}.Install(ctx, func(line string) { log.Print(line) })
	if err != nil {
		return err
	}
	texts, err := testbed.ReadTexts(corpus, "text")
	if err != nil {
		return err
	}
	data, err := os.ReadFile(tokenizerPath)
	if err != nil {
		return err
	}
	tokenizer, err := bpe.Parse(data)
	if err != nil {
		return err
	}

	megabytes := float64(len(strings.Join(texts, ""))) / 1e6
	for _, peer := range []string{"tokenizers", "gigatoken"} {
		var ours, theirs, ratios []float64
		var version string
		for range rounds {
			var out strings.Builder
			command := python.Command{
				Module: "tools/bench/tokenizer/peer.py",
				Args:   []string{peer, tokenizerPath, corpus},
				Env:    []string{"TOKENIZERS_PARALLELISM=false"},
				Output: &out,
			}
			if err := py.Run(ctx, command); err != nil {
				return err
			}
			var peerSeconds float64
			var peerIDs int
			if _, err := fmt.Sscan(out.String(), &version, &peerSeconds, &peerIDs); err != nil {
				return err
			}
			seconds, ids := encode(tokenizer, texts)
			if ids != peerIDs {
				return fmt.Errorf("nuruk gave %d ids, and %s %d", ids, peer, peerIDs)
			}
			ours = append(ours, megabytes/seconds)
			theirs = append(theirs, megabytes/peerSeconds)
			ratios = append(ratios, peerSeconds/seconds)
		}
		fmt.Printf("%s, %.1f MB: nuruk %.1f MB/s, %s %s %.2f MB/s, ratio %.2f (%.2f to %.2f over %d rounds)\n",
			filepath.Base(corpus), megabytes, timed.Median(ours), peer, version, timed.Median(theirs),
			timed.Median(ratios), slices.Min(ratios), slices.Max(ratios), rounds)
	}
	return nil
}

// encode counts making the encoder, with its empty cache, as part of the time.
func encode(tokenizer *bpe.Tokenizer, texts []string) (seconds float64, ids int) {
	runtime.GC()
	start := time.Now()
	encoder := tokenizer.NewEncoder()
	var all []uint32
	for _, text := range texts {
		all = encoder.Encode(all[:0], text)
		ids += len(all)
	}
	return time.Since(start).Seconds(), ids
}
