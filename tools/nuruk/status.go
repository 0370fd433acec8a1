package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"time"

	"nuruk/internal/infra/export"
	"nuruk/internal/infra/history"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/run"
)

type statusCmd struct {
	ID   string `arg:"" optional:"" name:"run" help:"A run's id, such as ko-en-7."`
	JSON bool   `help:"Print the status as JSON."`
}

// A status is a run's summary, from the store, and its progress, from the history.
type status struct {
	run.Summary
	Stages []stageStatus `json:"stages"`
	LLM    []llmStatus   `json:"llm,omitzero"`
	Step   *stepStatus   `json:"step,omitzero"` // the latest, while there is no model
}

type stageStatus struct {
	Service  string  `ch:"service" json:"service"`
	Done     uint64  `ch:"done" json:"done"`
	Reused   uint64  `ch:"were_reused" json:"reused"`
	Seconds  float64 `ch:"total_seconds" json:"seconds"`
	LLMCalls int64   `ch:"calls" json:"llm_calls"`
}

type stepStatus struct {
	Step int64   `ch:"step" json:"step"`
	Loss float64 `ch:"loss" json:"loss"`
}

var (
	//go:embed sql/stages.sql
	stagesSQL string
	//go:embed sql/last_step.sql
	lastStepSQL string
)

func (c *statusCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.close()
	s := status{Summary: results.Summary()}
	if s.State == run.Running && r.Pool == event.SharedPool {
		a.warnOfAbsent(con.log, r.Spec)
	}
	if err := s.addProgress(ctx, a.history, r.Spec); err != nil {
		con.log.Warn("the stages' progress is left out", "error", err)
	}
	if c.JSON {
		return export.JSON(con.out, s)
	}
	s.print(con.out, r.Spec)
	return nil
}

func (s *status) addProgress(ctx context.Context, h *history.History, spec *run.Spec) (err error) {
	if err := h.Migrate(ctx); err != nil {
		return err
	}
	if s.LLM, err = llmProgress(ctx, h, spec, s.Summary); err != nil {
		return err
	}
	if s.Stages, err = history.Select[stageStatus](ctx, h, stagesSQL, s.Run); err != nil || s.Train != nil {
		return err
	}
	steps, err := history.Select[stepStatus](ctx, h, lastStepSQL, s.Run)
	if len(steps) > 0 {
		s.Step = &steps[0]
	}
	return err
}

func (s *status) print(w io.Writer, spec *run.Spec) {
	printSummary(w, spec, s.Summary)
	if s.Step != nil {
		fmt.Fprintf(w, "\nTraining is at step %s of %s, with loss %.2f.\n", number(s.Step.Step), number(spec.Train.Training.Steps), s.Step.Loss)
	}
	t := newTable("<stage", "done", "reused", "time", "LLM calls")
	for _, stage := range s.Stages {
		t.add(stage.Service, number(stage.Done), number(stage.Reused), duration(time.Duration(stage.Seconds*1e9)), unlessZero(stage.LLMCalls, number))
	}
	if len(s.Stages) > 0 {
		fmt.Fprintln(w)
		t.print(w)
	}
	printLLM(w, s.LLM)
	switch {
	case s.Error != "":
		fmt.Fprintf(w, "\nCause: %s\n", s.Error)
	case s.State == run.Interrupted:
		fmt.Fprintln(w, "\nRunning the recipe again resumes it.")
	}
}
