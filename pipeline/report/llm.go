package report

import (
	"context"
	"time"

	"nuruk/infra/history"
	"nuruk/pipeline/route"
	"nuruk/schemas/run"
)

// An LLMStage is how far a stage that asks an LLM has come, over all corpora.
type LLMStage struct {
	Stage run.StageName `json:"stage"`
	Done  int64         `json:"documents"`
	// Projected from the share of the files that has been read.
	Total           int64   `json:"expected_documents"`
	Tokens          int64   `json:"output_tokens"`
	TokensPerSecond float64 `json:"tokens_per_second"`
	SecondsLeft     float64 `json:"seconds_left,omitzero"` // unless nothing was finished lately
}

// A stageRow is a row of llm-progress.sql.
type stageRow struct {
	Corpus          string    `json:"corpus"`
	Stage           string    `json:"stage"`
	Bytes           int64     `json:"bytes"`
	Arrived         int64     `json:"arrived"`
	Dropped         int64     `json:"dropped"`
	Done            int64     `json:"done"`
	Tokens          int64     `json:"tokens"`
	RecentDocuments int64     `json:"recent_documents"`
	RecentTokens    int64     `json:"recent_tokens"`
	RecentFrom      time.Time `json:"recent_from"`
	RecentTo        time.Time `json:"recent_to"`
}

// LLMStages returns those that have had documents.
func LLMStages(ctx context.Context, h *history.History, spec *run.Spec, summary run.Summary) (stages []LLMStage, err error) {
	rows, err := Rows[stageRow](ctx, h, "llm-progress", spec.ID)
	byPlace := map[[2]string]stageRow{}
	for _, row := range rows {
		byPlace[[2]string{row.Corpus, row.Stage}] = row
	}
	for _, stage := range route.Stages(spec) {
		if s := project(stage, spec, summary, byPlace); s.Total > 0 {
			stages = append(stages, s)
		}
	}
	return stages, err
}

// project estimates the remaining work. It assumes that the unread files are like those already read.
func project(stage run.StageName, spec *run.Spec, summary run.Summary, rows map[[2]string]stageRow) LLMStage {
	s := LLMStage{Stage: stage}
	var size, read, ingested, recentDocuments, recentTokens int64
	var from, to time.Time
	for _, corpus := range spec.Corpora {
		if own := corpus.Stage(stage); own == nil || own.Asking == nil {
			continue
		}
		own, first := rows[[2]string{corpus.Name, string(stage)}], rows[[2]string{corpus.Name, string(corpus.LLMStages()[0].Name)}]
		if _, packed := summary.Corpora[corpus.Name]; !packed {
			size += corpus.Bytes()
			read, ingested = read+rows[[2]string{corpus.Name, "ingest"}].Bytes, ingested+first.Arrived
		}
		expected := first.Arrived
		for _, earlier := range corpus.LLMStages() {
			if earlier.Name == stage {
				break
			}
			expected -= rows[[2]string{corpus.Name, string(earlier.Name)}].Dropped
		}
		s.Total, s.Done, s.Tokens = s.Total+expected, s.Done+min(own.Done, expected), s.Tokens+own.Tokens
		if own.RecentTokens > 0 {
			recentDocuments, recentTokens = recentDocuments+own.RecentDocuments, recentTokens+own.RecentTokens
			if from.IsZero() || own.RecentFrom.Before(from) {
				from = own.RecentFrom
			}
			if own.RecentTo.After(to) {
				to = own.RecentTo
			}
		}
	}
	if read > 0 && read < size {
		s.Total += int64(float64(ingested) * float64(size-read) / float64(read))
	}
	if seconds := to.Sub(from).Seconds(); seconds > 0 && summary.State == run.Running {
		s.TokensPerSecond = float64(recentTokens) / seconds
		if recentDocuments > 0 {
			s.SecondsLeft = float64(s.Total-s.Done) / float64(recentDocuments) * seconds
		}
	}
	return s
}
