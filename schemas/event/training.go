package event

import "nuruk/schemas/run"

// An Attempt is one job of a training.
type Attempt struct {
	Place
	// The training's identity, which outlasts runs.
	Training string `json:"training"`
	// Counts from 1, across runs.
	Attempt int `json:"attempt"`
}

// TrainStarted says that a job has loaded its model.
type TrainStarted struct {
	Attempt
	// The step of the checkpoint that it resumed, or 0.
	Step      int    `json:"step"`
	Device    string `json:"device"`
	Precision string `json:"precision"`
}

// TrainStepped carries the optimizer steps since the last such event.
type TrainStepped struct {
	Attempt
	Steps []Step `json:"steps"`
}

// A Step is the measurements of one optimizer step.
type Step struct {
	Step     int     `json:"step"`
	Loss     float64 `json:"loss"`
	LR       float64 `json:"lr"`
	GradNorm float64 `json:"grad_norm"`
	Seconds  float64 `json:"seconds"`
	// The part of seconds that was spent waiting for the batch.
	DataWaitSeconds float64 `json:"data_wait_seconds"`
}

// TrainValidated carries the loss on the held-out documents.
type TrainValidated struct {
	Attempt
	Step int     `json:"step"`
	Loss float64 `json:"loss"`
}

// CheckpointSaved says that a checkpoint is whole on disk.
type CheckpointSaved struct {
	Attempt
	Step    int     `json:"step"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// ModelExported says that the trained model is in the store.
type ModelExported struct {
	Place
	Training string    `json:"training"`
	Model    run.Model `json:"model"`
	// An earlier run trained it.
	Reused bool `json:"reused"`
}

// EvalFinished carries the results at one shot count.
type EvalFinished struct {
	Place
	Shots   int            `json:"shots"`
	Results run.Evaluation `json:"results"`
	// An earlier run evaluated it.
	Reused bool `json:"reused"`
}

func (TrainStarted) Type() Type    { return "train.started" }
func (TrainStepped) Type() Type    { return "train.stepped" }
func (TrainValidated) Type() Type  { return "train.validated" }
func (CheckpointSaved) Type() Type { return "checkpoint.saved" }
func (ModelExported) Type() Type   { return "model.exported" }
func (EvalFinished) Type() Type    { return "eval.finished" }
