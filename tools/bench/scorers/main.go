// Scorers measures the student and the classify stage's model beside the fastText library, each on one core.
// Run it from the repository's root.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"nuruk/infra/disk"
	"nuruk/infra/fasttext"
	"nuruk/infra/python"
	"nuruk/pipeline/student"
	"nuruk/pipeline/testbed"
	"nuruk/tools/bench/internal/timed"
)

type review struct {
	Text  string  `json:"text"`
	Label float64 `json:"label"`
}

// A bench is the reviews that are learned from, the others, and a folder that has both for the library.
type bench struct {
	labelled, others []review
	dir              string
	py               python.Interpreter
}

func main() {
	data := flag.String("data", "../shared/data", "the folder of outside data")
	labels := flag.Int("labels", 4000, "how many reviews to learn from")
	rounds := flag.Int("rounds", 5, "how many times to time each, in turn")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	if err := measure(context.Background(), *data, *labels, *rounds); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, data string, labels, rounds int) error {
	reviews, err := testbed.ReadRows[review](filepath.Join(data, "corpus/labelled-nsmc.jsonl.gz"))
	if err != nil {
		return err
	}
	slices.SortStableFunc(reviews, func(a, b review) int { return cmp.Compare(student.Draw(a.Text), student.Draw(b.Text)) })
	b := bench{labelled: reviews[:labels], others: reviews[labels:]}
	if b.py, err = testbed.FastText().Install(ctx, func(line string) { log.Print(line) }); err != nil {
		return err
	} else if b.dir, err = os.MkdirTemp("", "nuruk-scorers-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	classifier, err := b.trainClassifier(ctx)
	if err != nil {
		return err
	}
	scorer, err := b.trainStudent(ctx)
	if err != nil {
		return err
	}
	positive := slices.Index(classifier.LabelNames(), "__label__1")
	return errors.Join(
		b.compare(ctx, "student", rounds, func(text string) float64 {
			score, _ := scorer.Score(text)
			return score
		}),
		b.compare(ctx, "classify", rounds, func(text string) float64 {
			return math.Round(float64(classifier.Probability(text, positive)))
		}))
}

func (b bench) peer(ctx context.Context, task string) (string, error) {
	var out strings.Builder
	// On one thread the library sets only a tenth of its first weights. The variable makes the rest zero.
	command := python.Command{Module: "tools/bench/scorers/with_fasttext.py", Args: []string{b.dir, task}, Output: &out}
	if task == "train" {
		command.Env = []string{"MALLOC_PERTURB_=255"}
	}
	err := b.py.Run(ctx, command)
	return out.String(), err
}

func (b bench) trainClassifier(ctx context.Context) (*fasttext.Model, error) {
	var lines []byte
	for _, r := range b.labelled {
		lines = fmt.Appendf(lines, "__label__%g %s\n", r.Label, strings.ReplaceAll(r.Text, "\n", " "))
	}
	err := errors.Join(
		disk.WriteBytes(filepath.Join(b.dir, "labels.txt"), lines),
		disk.WriteJSON(filepath.Join(b.dir, "others.json"), b.others))
	if err != nil {
		return nil, err
	} else if _, err := b.peer(ctx, "train"); err != nil {
		return nil, err
	}
	file, err := os.ReadFile(filepath.Join(b.dir, "model.bin"))
	if err != nil {
		return nil, err
	}
	return fasttext.Read(bytes.NewReader(file), int64(len(file)))
}

func (b bench) trainStudent(ctx context.Context) (*student.Scorer, error) {
	var examples student.Examples
	for _, r := range b.labelled {
		examples.Add(r.Text, r.Label)
	}
	for _, r := range b.others[:min(len(b.others), 10_000)] {
		examples.AddUnlabelled(r.Text)
	}
	model, _, err := student.Learn(ctx, examples)
	if err != nil {
		return nil, err
	}
	return model.NewScorer(), nil
}

func (b bench) compare(ctx context.Context, name string, rounds int, label func(text string) float64) error {
	var ours, theirs, ratios []float64
	var accuracy, peerAccuracy float64
	for range rounds {
		var peerSeconds, megabytes, right float64
		printed, err := b.peer(ctx, "predict")
		if err != nil {
			return err
		} else if _, err := fmt.Sscan(printed, &peerSeconds, &peerAccuracy); err != nil {
			return err
		}
		runtime.GC()
		start := time.Now()
		for _, r := range b.others {
			megabytes += float64(len(r.Text)) / 1e6
			if label(r.Text) == r.Label {
				right++
			}
		}
		seconds := time.Since(start).Seconds()
		accuracy = right / float64(len(b.others))
		ours, theirs = append(ours, megabytes/seconds), append(theirs, megabytes/peerSeconds)
		ratios = append(ratios, peerSeconds/seconds)
	}
	fmt.Printf("%s: %.1f%% right at %.1f MB/s; fastText %.1f%% at %.1f MB/s; ratio %.2f (%.2f to %.2f over %d rounds)\n",
		name, 100*accuracy, timed.Median(ours), 100*peerAccuracy, timed.Median(theirs),
		timed.Median(ratios), slices.Min(ratios), slices.Max(ratios), rounds)
	return nil
}
