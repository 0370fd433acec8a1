package run

import (
	"nuruk/internal/schemas/artifact"
)

// Train is a training, and how to run it. Only Training is part of its identity.
type Train struct {
	Training        Training `json:"training"`
	MicroBatch      int      `json:"micro_batch"`
	CheckpointEvery int      `json:"checkpoint_every"`
	KeepCheckpoints int      `json:"keep_checkpoints"`
	// SnapshotEvery is the steps between the checkpoints that are evaluated, or 0.
	SnapshotEvery  int               `json:"snapshot_every,omitzero"`
	TimeoutSeconds int               `json:"collective_timeout_seconds"`
	Workdir        string            `json:"workdir"`
	LocalData      string            `json:"local_data,omitzero"`
	Overrides      map[string]string `json:"overrides,omitzero"`
	Placement
}

// A Placement is where a job runs.
type Placement struct {
	Slurm       *Slurm            `json:"slurm,omitzero"` // nil for the worker's own machine
	Nodes       int               `json:"nodes"`
	GPUsPerNode int               `json:"gpus_per_node"`
	Env         map[string]string `json:"env,omitzero"`
	// Nodes that the job must not have.
	Exclude []string `json:"exclude,omitzero"`
}

// RanksPerNode is one for each GPU, or one on the CPU.
func (p Placement) RanksPerNode() int { return max(p.GPUsPerNode, 1) }

// Ranks returns how many processes a job has.
func (p Placement) Ranks() int { return p.Nodes * p.RanksPerNode() }

// Slurm is the recipe's, with paths absolute.
type Slurm struct {
	Partition     string   `json:"partition,omitzero"`
	Account       string   `json:"account,omitzero"`
	QOS           string   `json:"qos,omitzero"`
	Time          string   `json:"time,omitzero"`
	SignalSeconds int      `json:"signal_before_seconds,omitzero"`
	Container     string   `json:"container,omitzero"`
	Mounts        []string `json:"mounts,omitzero"`
	Python        string   `json:"python,omitzero"` // empty for nuruk's own
	Flags         []string `json:"flags,omitzero"`
}

// Snapshots returns the steps before the last at which the model is evaluated.
func (t *Train) Snapshots() (steps []int) {
	for step := t.SnapshotEvery; step > 0 && step < t.Training.Steps; step += t.SnapshotEvery {
		steps = append(steps, step)
	}
	return steps
}

// SnapshotKey names the model of a training at a step.
func SnapshotKey(training artifact.Key, step int) artifact.Key {
	return artifact.KeyOf(trainWork, training, step)
}

// Training is what decides the weights, together with the dataset.
type Training struct {
	// NeMo is part of it, since neither framework reads the other's checkpoints.
	NeMo        bool         `json:"nemo,omitzero"`
	Model       Architecture `json:"model"`
	Steps       int          `json:"steps"`
	SeqLen      int          `json:"seq_len"`
	GlobalBatch int          `json:"global_batch"`
	WarmupSteps int          `json:"warmup_steps"`
	LR          float64      `json:"lr"`
	MinLR       float64      `json:"min_lr"`
	Seed        int          `json:"seed"`
}

// Tokens returns how many tokens the training reads.
func (t Training) Tokens() int64 { return int64(t.Steps) * int64(t.GlobalBatch) * int64(t.SeqLen) }

// An Architecture is the sizes of a Qwen3 model with tied embeddings.
type Architecture struct {
	Layers    int `json:"layers"`
	Hidden    int `json:"hidden"`
	FFN       int `json:"ffn"`
	Heads     int `json:"heads"`
	KVHeads   int `json:"kv_heads"`
	HeadDim   int `json:"head_dim"`
	VocabSize int `json:"vocab_size"`
}

// Parameters returns the number of weights.
func (a Architecture) Parameters() int64 {
	attention := 2*a.Hidden*a.HeadDim*(a.Heads+a.KVHeads) + 2*a.HeadDim
	layer := attention + 3*a.Hidden*a.FFN + 2*a.Hidden
	return int64(a.Layers*layer + a.VocabSize*a.Hidden + a.Hidden)
}

// A JobEnd is how a job ended.
type JobEnd struct {
	// Slurm's id, or empty for a local job.
	Job string `json:"job,omitzero"`
	// One of Slurm's, such as COMPLETED, FAILED, TIMEOUT or NODE_FAIL, or LOST if no trace of its end is left.
	State string `json:"state"`
	// The exit status, or -1 if it is unknown.
	Exit  int    `json:"exit"`
	Nodes string `json:"nodes,omitzero"`
	// nuruk told it to stop.
	Asked bool `json:"asked,omitzero"`
}
