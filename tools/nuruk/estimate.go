package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"time"

	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/human"
	"nuruk/infra/llm"
	"nuruk/infra/python"
	"nuruk/pipeline/asking"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest"
	"nuruk/services/score"
	"nuruk/services/translate"
)

// assumedSpeed is the output tokens a second of one sglang server with
// Qwen3-Next-80B on two B200s. It stands in until the history has a measurement.
const assumedSpeed = 4250

// A modelForecast is what a run would ask of one model, if none of those replies were stored.
type modelForecast struct {
	Model string          `json:"model"`
	Work  []stageForecast `json:"work"`
	llm.Tokens
	Endpoints int `json:"endpoints"`
	// Output tokens a second from one endpoint, or 0 if there is no telling.
	Speed    float64 `json:"speed"`
	Measured bool    `json:"measured"`
	Hours    float64 `json:"hours,omitzero"` // on one endpoint if none is listed yet
	Spent    int64   `json:"spent"`          // by earlier runs of the recipe
	Budget   int64   `json:"budget,omitzero"`
}

type stageForecast struct {
	Corpus    string    `json:"corpus"`
	Stage     run.Stage `json:"stage"`
	Documents int64     `json:"documents"`
	llm.Tokens
}

//go:embed speed.sql
var speedSQL string

func (a *app) forecastLLM(ctx context.Context, spec *run.Spec) (models []modelForecast, err error) {
	for _, corpus := range spec.Corpora {
		if len(corpus.LLMStages()) == 0 || spec.Kept != nil {
			continue
		}
		if answered, err := asking.Answered(ctx, a.store, &corpus); err != nil {
			return nil, err
		} else if answered {
			continue
		}
		work, err := estimate(ctx, &corpus)
		if err != nil {
			return nil, fmt.Errorf("estimate the LLM work of %s: %w", corpus.Name, err)
		}
		for _, stage := range work {
			settings := corpus.Asking(stage.Stage).LLM
			i := slices.IndexFunc(models, func(m modelForecast) bool { return m.Model == settings.Model })
			if i < 0 {
				m, err := a.newModelForecast(ctx, spec.Recipe, settings)
				if err != nil {
					return nil, err
				}
				i, models = len(models), append(models, m)
			}
			models[i].add(stage)
		}
	}
	return models, nil
}

// estimate scales up the cost of a corpus's first documents.
func estimate(ctx context.Context, corpus *run.Corpus) (work []stageForecast, err error) {
	var documents int64
	cost := map[run.Stage]llm.Tokens{}
	scale, err := ingest.Survey(ctx, corpus, func(doc shard.Document) {
		documents++
		if corpus.Translate != nil {
			var tokens llm.Tokens
			tokens, doc.Text = translate.Estimate(corpus.Translate, doc.Text)
			cost[run.StageTranslate] = cost[run.StageTranslate].Plus(tokens)
		}
		if corpus.Score != nil {
			cost[run.StageScore] = cost[run.StageScore].Plus(score.Estimate(corpus.Score, doc))
		}
	})
	scaled := func(n int64) int64 { return int64(scale * float64(n)) }
	for _, stage := range corpus.LLMStages() {
		tokens := llm.Tokens{Prompt: scaled(cost[stage].Prompt), Completion: scaled(cost[stage].Completion)}
		work = append(work, stageForecast{corpus.Name, stage, scaled(documents), tokens})
	}
	return work, err
}

func (a *app) newModelForecast(ctx context.Context, recipe string, settings run.LLM) (m modelForecast, err error) {
	endpoints, _ := llm.Endpoints(settings) // it was read when the recipe was resolved
	m = modelForecast{Model: settings.Model, Endpoints: len(endpoints), Budget: settings.Budget}
	if m.Spent, err = asking.Spent(ctx, a.store, recipe, m.Model); err != nil {
		return m, err
	}
	m.Speed = a.measuredSpeed(ctx, m.Model)
	if m.Measured = m.Speed > 0; !m.Measured && !settings.Served() {
		m.Speed = assumedSpeed
	}
	return m, nil
}

// measuredSpeed returns 0 if the history cannot say. It is no reason to install one.
func (a *app) measuredSpeed(ctx context.Context, model string) float64 {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if _, installed := python.History().Find(); !installed && embedded.URLsFromEnv().ClickHouse == "" {
		return 0
	}
	speeds, _ := history.Select[struct {
		Speed float64 `ch:"speed"`
	}](ctx, a.history, speedSQL, model)
	if len(speeds) == 0 {
		return 0
	}
	return speeds[0].Speed
}

func (m *modelForecast) add(stage stageForecast) {
	if m.Work, m.Tokens = append(m.Work, stage), m.Plus(stage.Tokens); m.Speed > 0 {
		m.Hours = m.Tokens.Work() / m.Speed / float64(max(m.Endpoints, 1)) / 3600
	}
}

func (m *modelForecast) print(w io.Writer) {
	fmt.Fprintf(w, "\nEstimated work for %s, before stored replies and retries:\n", m.Model)
	t := newTable("<corpus", "<stage", "documents", "prompt tokens", "output tokens")
	for _, stage := range m.Work {
		t.add(stage.Corpus, string(stage.Stage), human.Number(stage.Documents), human.Rough(stage.Prompt), human.Rough(stage.Completion))
	}
	t.print(w)
	if m.Speed > 0 {
		basis := map[bool]string{true: "as measured in an earlier run", false: "an assumption until a run has measured it"}[m.Measured]
		fmt.Fprintf(w, "About %s hours on %s, at %s output tokens/s each (%s).\n",
			hours(m.Hours), plural(max(m.Endpoints, 1), "endpoint"), human.Number(int64(m.Speed)), basis)
	}
	if m.Budget > 0 {
		fmt.Fprintf(w, "The budget is %s tokens, and %s are spent.\n", human.Rough(m.Budget), human.Rough(m.Spent))
		if m.Spent+m.Total() > m.Budget {
			fmt.Fprintf(w, "Warning: %s more would pass it, and the run would stop there.\n", human.Rough(m.Total()))
		}
	}
}
