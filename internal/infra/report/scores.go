package report

import (
	"context"
	_ "embed"

	"nuruk/internal/infra/history"
)

// A ScoreCount is the documents to which a rubric gave one score, or none.
type ScoreCount struct {
	Rubric     string `ch:"rubric"`
	Score      *int32 `ch:"score"`
	Documents  int64  `ch:"documents"`
	Characters int64  `ch:"total_characters"`
}

//go:embed scores.sql
var scoresSQL string

// Scores takes the run that built the corpus.
func Scores(ctx context.Context, h *history.History, run, corpus string) ([]ScoreCount, error) {
	return history.Select[ScoreCount](ctx, h, scoresSQL, run, corpus)
}
