// Fleet translates through scripted loopback servers of unequal speed with the
// nuruk binary, and then with a round-robin client, and says how full each kept them.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"nuruk/pipeline/testbed"
	"nuruk/services/tokenize/bpe"
	"nuruk/tools/bench/internal/timed"
)

type options struct {
	data          string
	servers       int
	capacity      float64
	length, climb time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.data, "data", "../shared/data", "the folder with corpus/ and tokenizers/")
	flag.IntVar(&o.servers, "servers", 60, "how many servers")
	flag.Float64Var(&o.capacity, "capacity", 1.2e6, "their output tokens a second, together")
	flag.DurationVar(&o.length, "length", 150*time.Second, "how long the job would take at full capacity")
	flag.DurationVar(&o.climb, "climb", 30*time.Second, "what the steady figure leaves out at the start")
	flag.Parse()
	if err := o.run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func (o options) run(ctx context.Context) error {
	tokenizer, _ := filepath.Abs(filepath.Join(o.data, "tokenizers/qwen3/tokenizer.json"))
	phrases, english, err := loadPhrases(filepath.Join(o.data, "corpus/parallel-ntrex.jsonl.gz"), tokenizer)
	if err != nil {
		return err
	}
	documents := compose(phrases, english, o.capacity*o.length.Seconds())
	fleet, slots := newFleet(o.servers, o.capacity, phrases), 0
	for _, s := range fleet {
		slots += len(s.freeAt)
	}
	fmt.Printf("%d servers, %d slots, %.0f tokens/s; %d documents\n\n", len(fleet), slots, o.capacity, len(documents))

	summary, err := runNuruk(ctx, fleet, documents, tokenizer)
	if err != nil {
		return err
	}
	served := stopAll(fleet)
	first, last := served[0].arrived, slices.MaxFunc(served, func(a, b service) int { return a.to.Compare(b.to) }).to
	// The steady stretch ends when the work runs out: what is left then is the fleet's last fill, and its retries.
	steady := rate(served, first.Add(o.climb), served[len(served)-1-2*slots].arrived)
	fmt.Print(summary, "\n| Client | Tokens/s | Of capacity | Of nuruk |\n| --- | --- | --- | --- |\n")
	row := func(name string, rate float64) {
		fmt.Printf("| %s | %.0f | %.1f%% | %.2f |\n", name, rate, 100*rate/o.capacity, rate/steady)
	}
	row("nuruk, steady", steady)
	row("nuruk, first request to last reply", rate(served, first, last))
	for _, each := range []int{slots / len(fleet), 4 * slots / len(fleet)} {
		fleet := newFleet(o.servers, o.capacity, phrases) // the last one may have a backlog
		running, stop := context.WithTimeout(ctx, o.length)
		start := time.Now()
		roundRobin(running, fleet, each*len(fleet), documents)
		stop()
		end := time.Now()
		row(fmt.Sprintf("Round-robin, %d a server, steady", each), rate(stopAll(fleet), start.Add(o.climb), end))
	}
	return nil
}

// A phrase is the human translation of a sentence, and its size in Qwen3's tokens.
type phrase struct {
	korean string
	tokens int
}

func loadPhrases(path, tokenizerPath string) (phrases map[string]phrase, english []string, err error) {
	sources, err := testbed.ReadTexts(path, "text")
	if err != nil {
		return nil, nil, err
	}
	translations, _ := testbed.ReadTexts(path, "text_ko")
	data, err := os.ReadFile(tokenizerPath)
	if err != nil {
		return nil, nil, err
	}
	tokenizer, err := bpe.Parse(data)
	if err != nil {
		return nil, nil, err
	}
	encoder, phrases := tokenizer.NewEncoder(), map[string]phrase{}
	korean := strings.Split(strings.Join(translations, "\n"), "\n")
	for i, line := range strings.Split(strings.Join(sources, "\n"), "\n") {
		line = strings.TrimSpace(line)
		if strings.HasSuffix(line, ".") { // so that passages end where lines do
			phrases[line], english = phrase{korean[i], len(encoder.Encode(nil, korean[i]))}, append(english, line)
		}
	}
	return phrases, english, nil
}

// compose draws documents of random sentences, so that no two are the same. Their
// lengths have a long tail: the mean is 30 sentences, and one in 500 has 600.
func compose(phrases map[string]phrase, english []string, tokens float64) (documents []string) {
	random := rand.New(rand.NewPCG(2, 0))
	for tokens > 0 {
		lines := make([]string, 4+int(25*random.ExpFloat64()))
		if random.IntN(500) == 0 {
			lines = make([]string, 600)
		}
		for i := range lines {
			lines[i] = english[random.IntN(len(english))]
			tokens -= float64(phrases[lines[i]].tokens)
		}
		documents = append(documents, strings.Join(lines, "\n"))
	}
	return documents
}

// runNuruk takes the documents to a dataset, with the default settings.
func runNuruk(ctx context.Context, fleet []*server, documents []string, tokenizer string) (summary string, err error) {
	dir, err := os.MkdirTemp("", "nuruk-fleet-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	var corpus, endpoints bytes.Buffer
	for _, text := range documents {
		_ = json.MarshalWrite(&corpus, map[string]string{"text": text})
		corpus.WriteByte('\n')
	}
	for _, s := range fleet {
		fmt.Fprintln(&endpoints, s.URL+"/v1")
	}
	recipe := fmt.Appendf(nil, `{name: fleet, tokenizer: %q, llm: {model: scripted, endpoints_file: endpoints.txt},
  corpora: [{name: news, path: en.jsonl, language: en, translate: {to: ko}}]}`, tokenizer)
	for name, data := range map[string][]byte{"en.jsonl": corpus.Bytes(), "endpoints.txt": endpoints.Bytes(), "recipe.yaml": recipe} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return "", err
		}
	}
	binary, err := timed.Build(ctx, dir)
	if err != nil {
		return "", err
	}
	r, err := timed.Run(ctx, dir, binary, "run", "recipe.yaml")
	results, _, _ := strings.Cut(r.Output, "\nEach dropped")
	return fmt.Sprintf("%s\nPeak memory: %d MB in nuruk run, %d MB with its NATS, S3 and ClickHouse. CPU: %.0f s.\n",
		results, r.Run/1e6, r.All/1e6, r.CPU.Seconds()), err
}
