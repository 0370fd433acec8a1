// Dedup measures near-dedup beside datatrove's MinHash. nuruk's time is that of a whole
// run in a fresh home, so it also tokenizes and exports. Run it from the repository's root.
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
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
	"nuruk/tools/bench/internal/timed"
)

//go:embed datatrove.txt
var datatrovePins string

type bench struct {
	data, dir, nuruk string
	peer             python.Interpreter
}

func main() {
	data := flag.String("data", "../shared/data", "the folder of outside data")
	sizes := map[string]*int{"en": flag.Int("en", 50, "megabytes of English"), "ko": flag.Int("ko", 50, "megabytes of Korean")}
	peer := flag.Bool("peer", true, "run datatrove on the same files")
	tenfold := flag.Bool("tenfold", true, "also run nuruk on ten times the English")
	flag.Parse()
	if err := measure(context.Background(), *data, sizes, *peer, *tenfold); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, data string, sizes map[string]*int, peer, tenfold bool) (err error) {
	var b bench
	if b.data, err = filepath.Abs(data); err != nil {
		return err
	} else if b.dir, err = os.MkdirTemp("", "nuruk-dedup-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	say := func(line string) { log.Print(line) }
	if b.nuruk, err = timed.Build(ctx, b.dir); err == nil {
		_, err = python.History().Install(ctx, say)
	}
	if peer && err == nil {
		b.peer, err = python.Env{Name: "datatrove-minhash", Pins: datatrovePins}.Install(ctx, say)
	}
	fmt.Printf("| Text | Tool | Seconds | MB/s | Peak MB | Found: %s | Distinct ones lost |\n%s|\n",
		strings.Join(testbed.CopyKinds(), " | "), strings.Repeat("| --- ", 9))
	for _, language := range []string{"en", "ko"} {
		if *sizes[language] > 0 && err == nil {
			err = b.compare(ctx, language, *sizes[language])
		}
	}
	b.peer = ""
	if tenfold && err == nil {
		err = b.compare(ctx, "en", 10**sizes["en"])
	}
	return err
}

func (b bench) compare(ctx context.Context, language string, megabytes int) error {
	dir := filepath.Join(b.dir, "project")
	defer os.RemoveAll(dir)
	documents, copies, err := writeCorpus(b.data, language, filepath.Join(dir, "input"), megabytes, runtime.NumCPU())
	if err != nil {
		return err
	}
	recipe := fmt.Sprintf("name: bench\ntokenizer: %q\ncorpora: [{name: text, path: input}]\ncurate: {dedup: near}\n",
		filepath.Join(b.data, "tokenizers/qwen3/tokenizer.json"))
	if err := os.WriteFile(filepath.Join(dir, "recipe.yaml"), []byte(recipe), 0o600); err != nil {
		return err
	}
	row := func(tool, dropped, program string, args ...string) (timed.Result, error) {
		syscall.Sync() // or the run would pay for writing what came before it
		r, err := timed.Run(ctx, dir, program, args...)
		if err != nil {
			return r, err
		}
		gone, err := idsIn(filepath.Join(dir, dropped))
		fmt.Printf("| %s, %d MB | %s | %.1f | %.2f | %d | %s of %d |\n", language, megabytes, tool, r.Wall.Seconds(),
			float64(megabytes)/r.Wall.Seconds(), r.All/1e6, recall(gone, copies), documents-len(copies))
		return r, err
	}
	ours, err := row("nuruk", "out/dropped/*.jsonl", b.nuruk, "run", "recipe.yaml")
	if b.peer == "" || err != nil {
		return err
	}
	script, _ := filepath.Abs("tools/bench/dedup/datatrove_minhash.py")
	theirs, err := row("datatrove", "datatrove/removed/*.jsonl", string(b.peer), script, "input", "datatrove", language)
	log.Printf("on %s, nuruk has %.1f times datatrove's speed", language, theirs.Wall.Seconds()/ours.Wall.Seconds())
	return err
}

func idsIn(pattern string) (map[int]bool, error) {
	ids := map[int]bool{}
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			ids[int(gjson.Get(line, "id").Int())] = true
		}
	}
	return ids, nil
}

// recall counts a copy as found if either of the two is gone, since datatrove may keep the later one.
func recall(gone map[int]bool, copies []planted) (cells string) {
	found, all, lost := map[string]float64{}, map[string]float64{}, len(gone)
	for _, p := range copies {
		all[p.kind]++
		if gone[p.copy] || gone[p.original] {
			found[p.kind], lost = found[p.kind]+1, lost-1
		}
	}
	for _, kind := range testbed.CopyKinds() {
		cells += fmt.Sprintf("%.1f%% | ", 100*found[kind]/all[kind])
	}
	return fmt.Sprint(cells, lost)
}
