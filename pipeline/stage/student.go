package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/asking"
	"nuruk/pipeline/barrier"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/student"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/shard"
)

// This file trains a student on a judged sample, and scores the rest of the corpus with it.

// A trained is a student, and a [student.Validation] of it. Both are zero if the judge has seen every document.
type trained struct {
	Model      artifact.Blob `json:"model,omitzero"`
	Validation artifact.Blob `json:"validation,omitzero"`
}

func (t trained) Blobs() []artifact.Blob { return []artifact.Blob{t.Model, t.Validation} }

// checkStopped returns a [*asking.StoppedError] if the corpus was stopped early.
func (t task) checkStopped(ctx context.Context) error {
	stop, err := t.job.Run.Stop(t.job.Corpus.Name).Get(ctx)
	if stop != nil {
		return new(asking.StoppedError)
	}
	return err
}

func (t task) trainStudent(ctx context.Context, shards []event.Shard) (barrier.Combined, error) {
	err := t.checkStopped(ctx)
	if _, stopped := errors.AsType[*asking.StoppedError](err); stopped {
		return forAll(shards, artifact.Blob{}), nil
	} else if err != nil {
		return nil, err
	}
	var summaries []artifact.Blob
	for _, e := range shards {
		summaries = append(summaries, e.Summary...)
	}
	result, reused, err := store.Once(ctx, t.Store, keys.Student("train", summaries), func() (trained, error) {
		return t.train(ctx, shards)
	})
	t.job.Metrics.Reused = reused
	if result.Model.Size == 0 || err != nil {
		return forAll(shards, artifact.Blob{}), err
	}
	validation, err := getJSON[student.Validation](ctx, t.Store, result.Validation)
	if err != nil {
		return nil, err
	}
	report := validation.Report(t.stage.Threshold.Rubrics[""])
	report.Model = result.Model
	return forAll(shards, result.Model), t.job.Run.Student(t.job.Corpus.Name, t.stage.Name).Put(ctx, report)
}

func (t task) train(ctx context.Context, shards []event.Shard) (result trained, err error) {
	var mu sync.Mutex
	var examples student.Examples
	err = eachSummary(ctx, shards, func(ctx context.Context, summary []artifact.Blob) error {
		docs, docsErr := artifacts.GetRows[shard.Document](ctx, t.Store, summary[0])
		scores, err := artifacts.GetRows[shard.Score](ctx, t.Store, summary[1])
		judged := shard.IndexOf(scores)
		mu.Lock()
		defer mu.Unlock()
		for _, doc := range docs {
			if score, asked := judged[doc.Key()]; !asked {
				examples.AddUnlabelled(doc.Text)
			} else if score.Score != nil {
				examples.Add(doc.Text, *score.Score)
			}
		}
		return cmp.Or(docsErr, err)
	})
	if examples.AllLabelled() || err != nil {
		return result, err
	}
	model, validation, err := student.Learn(ctx, examples)
	if errors.Is(err, student.ErrNoBetterThanChance) {
		return result, worker.Permanent(
			fmt.Errorf("%s: %w; raise sample, or leave it out to have every document judged", t.stage.Name, err))
	} else if err != nil {
		return result, err
	}
	encoded, err := json.Marshal(validation)
	if err == nil {
		result.Validation, err = t.Store.Put(ctx, encoded)
	}
	if err == nil {
		result.Model, err = t.Store.Put(ctx, model.Encode())
	}
	return result, err
}

// estimate returns the scores of a shard: the judge's where it was asked, and otherwise the student's.
func (t task) estimate(ctx context.Context, e event.Shard) (_ output, reused bool, err error) {
	if err := t.checkStopped(ctx); err != nil {
		return output{}, false, err
	} else if e.Combined.Size == 0 {
		return output{Scores: e.Judged}, true, nil
	}
	rubric := t.stage.Threshold.Rubrics[""].Name
	return store.Once(ctx, t.Store, keys.Student("estimate", e.Docs, e.Judged, e.Combined, rubric), func() (out output, err error) {
		model, err := t.loadStudent(ctx, e.Combined)
		if err != nil {
			return out, err
		}
		docs, docsErr := artifacts.GetRows[shard.Document](ctx, t.Store, e.Docs)
		rows, err := artifacts.GetRows[shard.Score](ctx, t.Store, e.Judged)
		if err = cmp.Or(docsErr, err); err != nil {
			return out, err
		}
		scorer, judged, scores := model.NewScorer(), shard.IndexOf(rows), make([]shard.Score, len(docs))
		for i, doc := range docs {
			level, estimate := scorer.Score(doc.Text)
			score, asked := judged[doc.Key()]
			if !asked {
				score = *shard.ScoreOf(doc, rubric, level)
				score.ByStudent = true
			}
			if score.Score != nil {
				score.Estimate = &estimate
			}
			scores[i] = score
		}
		out.Scores, err = artifacts.PutRows(ctx, t.Store, scores)
		return out, err
	})
}

func (t task) loadStudent(ctx context.Context, blob artifact.Blob) (*student.Model, error) {
	return t.students.Get(blob, func() (*student.Model, error) {
		data, err := t.Store.Get(ctx, blob)
		if err != nil {
			return nil, err
		}
		return student.Decode(data)
	})
}
