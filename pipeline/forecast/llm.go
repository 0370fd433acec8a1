package forecast

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"time"

	"nuruk/infra/embedded"
	"nuruk/infra/history"
	"nuruk/infra/llm"
	"nuruk/infra/python"
	"nuruk/pipeline/asking"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// assumedSpeed is the output tokens a second of one sglang server with
// Qwen3-Next-80B on two B200s. It stands in until the history has a measurement.
const assumedSpeed = 4250

// A Model is what a run would ask of one model, if none of those replies were stored.
type Model struct {
	Model string  `json:"model"`
	Work  []Stage `json:"work"`
	llm.Tokens
	Endpoints int `json:"endpoints"`
	// Output tokens a second from one endpoint, or 0 if there is no telling.
	Speed    float64 `json:"speed"`
	Measured bool    `json:"measured"`
	Hours    float64 `json:"hours,omitzero"` // on one endpoint if none is listed yet
	Spent    int64   `json:"spent"`          // by earlier runs of the recipe
	Budget   int64   `json:"budget,omitzero"`
}

// A Stage is the estimated LLM work of one corpus at one stage.
type Stage struct {
	Corpus    string        `json:"corpus"`
	Stage     run.StageName `json:"stage"`
	Documents int64         `json:"documents"`
	llm.Tokens
}

//go:embed speed.sql
var speedSQL string

func (fc *Forecaster) forecastLLM(ctx context.Context, spec *run.Spec) (models []Model, err error) {
	for _, corpus := range spec.Corpora {
		if len(corpus.LLMStages()) == 0 || spec.Kept != nil {
			continue
		}
		if answered, err := asking.Answered(ctx, fc.Store, &corpus); err != nil {
			return nil, err
		} else if answered {
			continue
		}
		work, err := fc.estimate(ctx, &corpus)
		if err != nil {
			return nil, fmt.Errorf("estimate the LLM work of %s: %w", corpus.Name, err)
		}
		for _, stage := range work {
			if models, err = fc.Add(ctx, models, spec.Recipe, corpus.Stage(stage.Stage).Asking.LLM, stage); err != nil {
				return nil, err
			}
		}
	}
	return models, nil
}

// Add adds a stage's work to its model among those of a recipe, and appends that model if it is new.
func (fc *Forecaster) Add(ctx context.Context, models []Model, recipe string, settings run.LLM, work Stage) ([]Model, error) {
	i := slices.IndexFunc(models, func(m Model) bool { return m.Model == settings.Model })
	if i < 0 {
		m, err := fc.newModelForecast(ctx, recipe, settings)
		if err != nil {
			return nil, err
		}
		i, models = len(models), append(models, m)
	}
	models[i].add(work)
	return models, nil
}

// estimate scales up the cost of a corpus's first documents.
func (fc *Forecaster) estimate(ctx context.Context, corpus *run.Corpus) (work []Stage, err error) {
	var documents int64
	cost := map[run.StageName]llm.Tokens{}
	add, err := fc.Kinds.Estimate(corpus, cost)
	if err != nil {
		return nil, err
	}
	scale, err := fc.Survey(ctx, corpus, func(doc shard.Document) {
		documents++
		add(doc)
	})
	reaching := scale * float64(documents)
	for _, stage := range corpus.LLMStages() {
		reaching *= float64(max(stage.Versions, 1))
		work = append(work, WorkOf(corpus, stage, reaching, cost[stage.Name].Times(scale)))
	}
	return work, err
}

// WorkOf is given the documents that reach a stage, and what it would cost to ask about them all.
func WorkOf(corpus *run.Corpus, stage run.Stage, documents float64, cost llm.Tokens) Stage {
	if sample := float64(stage.Sample); sample > 0 && sample < documents {
		documents, cost = sample, cost.Times(sample/documents)
	}
	return Stage{corpus.Name, stage.Name, int64(math.Round(documents)), cost}
}

func (fc *Forecaster) newModelForecast(ctx context.Context, recipe string, settings run.LLM) (m Model, err error) {
	endpoints, _ := llm.Endpoints(settings) // it was read when the recipe was resolved
	m = Model{Model: settings.Model, Endpoints: len(endpoints), Budget: settings.Budget}
	if m.Spent, err = asking.Spent(ctx, fc.Store, recipe, m.Model); err != nil {
		return m, err
	}
	m.Speed = fc.measuredSpeed(ctx, m.Model)
	m.Measured = m.Speed > 0
	if !m.Measured && !settings.Served() {
		m.Speed = assumedSpeed
	}
	return m, nil
}

// measuredSpeed returns 0 if the history has no measurement. It does not install the history just to ask.
func (fc *Forecaster) measuredSpeed(ctx context.Context, model string) float64 {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if _, installed := python.History().Find(); !installed && embedded.URLsFromEnv().ClickHouse == "" {
		return 0
	}
	speeds, _ := history.Select[struct {
		Speed float64 `ch:"speed"`
	}](ctx, fc.History, speedSQL, model)
	if len(speeds) == 0 {
		return 0
	}
	return speeds[0].Speed
}

func (m *Model) add(stage Stage) {
	m.Work, m.Tokens = append(m.Work, stage), m.Plus(stage.Tokens)
	if m.Speed > 0 {
		m.Hours = m.Tokens.Work() / m.Speed / float64(max(m.Endpoints, 1)) / 3600
	}
}
