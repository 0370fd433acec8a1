package eval

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"nuruk/infra/python"
	"nuruk/pipeline/keys"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

// Benchmark returns the questions that an lm-eval task asks. Reading them loads its dataset.
func (s *Service) Benchmark(_ context.Context, r *recipe.Recipe, task string) (_ run.QuestionSource, err error) {
	var include string
	var included artifact.Key
	if r.Eval != nil && r.Eval.Include != "" {
		include = r.Path(r.Eval.Include)
		included, err = fingerprint(include, "")
	}
	return run.QuestionSource{
		Key:   keys.Questions(task, included, python.Torch().Pins),
		Files: artifact.KeyOf("task", task, included),
		Read: func(ctx context.Context) (questions []run.Question, err error) {
			py, err := python.Torch().Install(ctx, func(line string) { s.Log.Info(line) })
			if err != nil {
				return nil, err
			}
			data, err := ask(ctx, py, "questions.py", include, task)
			if err != nil {
				return nil, fmt.Errorf("lm-eval cannot give its questions (curate.tasks can leave it out): %w", err)
			}
			return questions, json.Unmarshal(data, &questions)
		},
	}, err
}
