package recipe

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// Train trains a Qwen3 model from random weights. A preset has a default for
// every setting but the length; explicit sizes take those of qwen3-0.6b.
type Train struct {
	Model     Model  `json:"model"`
	Framework string `json:"framework,omitzero" jsonschema:"enum=torch,enum=nemo"`
	Executor  string `json:"executor,omitzero" jsonschema:"enum=local,enum=slurm"`
	// How long to train, such as 500B. Give this or steps.
	Tokens Count `json:"tokens,omitzero"`
	// How many optimizer steps to take. Give this or tokens.
	Steps Count `json:"steps,omitzero"`
	// Tokens in a sequence.
	SeqLen int `json:"seq_len,omitzero"`
	// Sequences in one forward pass.
	MicroBatch int `json:"micro_batch,omitzero"`
	// Sequences in one optimizer step.
	GlobalBatch int `json:"global_batch,omitzero"`
	// Steps of linear warm-up. Default: a tenth of the steps, up to 2000.
	WarmupSteps *int `json:"warmup_steps,omitzero"`
	// The peak learning rate.
	LR float64 `json:"lr,omitzero"`
	// Where the cosine decay ends. Default: a tenth of lr.
	MinLR *float64 `json:"min_lr,omitzero"`
	// Decides the first weights and the data order. Default: 1.
	Seed *int `json:"seed,omitzero"`
	// The share of documents held out. Default: 0.001.
	Validation *float64 `json:"validation,omitzero"`
	// Steps between checkpoints, each with a validation pass.
	CheckpointEvery int `json:"checkpoint_every,omitzero"`
	// How many of the latest checkpoints to keep. Default: 3.
	KeepCheckpoints int `json:"keep_checkpoints,omitzero"`
	// How long a rank waits for the others before the job fails. Default: 30m.
	CollectiveTimeout Duration `json:"collective_timeout,omitzero"`
	// More than one needs the slurm executor. Default: 1.
	Nodes int `json:"nodes,omitzero"`
	// Each gets a process. Default: 1, or the CPU if the machine or cluster has no GPU.
	GPUsPerNode *int `json:"gpus_per_node,omitzero"`
	// Holds staged data, logs and checkpoints. All nodes must see it at this path. Default: work/ in NURUK_HOME.
	Workdir string `json:"workdir,omitzero"`
	// A folder on each node's own disk to copy the dataset to. Default: read it from the workdir.
	LocalData string `json:"local_data,omitzero"`
	Slurm     *Slurm `json:"slurm,omitzero"`
	// Further settings of Megatron-Bridge's ConfigContainer, such as model.recompute_granularity: selective.
	Overrides map[string]string `json:"overrides,omitzero"`
	// Variables for the training job. They are stored with the run, so name secrets under secrets.
	Env map[string]string `json:"env,omitzero"`
	// Variables that the job gets from the environment of the nuruk that starts it. Only their names are stored.
	Secrets []string `json:"secrets,omitzero"`
	// Whether a published corpus starts a training. By default its run ends at the dataset.
	OnUpdate bool `json:"on_update,omitzero"`
}

// A Model is a preset, explicit sizes, or a preset with some sizes changed.
type Model struct {
	Preset string `json:"preset,omitzero" jsonschema:"enum=qwen3-0.6b,enum=qwen3-tiny"`
	Layers int    `json:"layers,omitzero"`
	Hidden int    `json:"hidden,omitzero"`
	// Default: three times hidden.
	FFN   int `json:"ffn,omitzero"`
	Heads int `json:"heads,omitzero"`
	// Default: heads.
	KVHeads int `json:"kv_heads,omitzero"`
	// Default: hidden divided by heads.
	HeadDim int `json:"head_dim,omitzero"`
	// Default: the tokenizer's, padded to a multiple of 128.
	VocabSize int `json:"vocab_size,omitzero"`
}

func (m *Model) setScalar(name string) error {
	if _, known := preset(name); !known {
		return fmt.Errorf("%q is not supported; use qwen3-0.6b or qwen3-tiny, or give sizes", name)
	}
	m.Preset = name
	return nil
}

// JSONSchemaExtend lets a preset's name stand for the object.
func (Model) JSONSchemaExtend(s *jsonschema.Schema) {
	sizes := *s
	*s = jsonschema.Schema{OneOf: []*jsonschema.Schema{s.Properties.Value("preset"), &sizes}}
}

func preset(name string) (Train, bool) {
	switch name {
	case "qwen3-0.6b":
		return Train{
			Model:  Model{Layers: 28, Hidden: 1024, FFN: 3072, Heads: 16, KVHeads: 8, HeadDim: 128},
			SeqLen: 4096, MicroBatch: 1, GlobalBatch: 960, LR: 3e-4, CheckpointEvery: 1000,
		}, true
	case "qwen3-tiny":
		return Train{
			Model:  Model{Layers: 2, Hidden: 64, FFN: 192, Heads: 4, KVHeads: 2, HeadDim: 16},
			SeqLen: 128, MicroBatch: 8, GlobalBatch: 8, LR: 1e-2, CheckpointEvery: 100,
		}, true
	}
	return Train{}, false
}

// setDefaults leaves vocab_size and workdir, which depend on more than the recipe.
func (t *Train) setDefaults() {
	base, known := preset(t.Model.Preset)
	if !known {
		base, _ = preset("qwen3-0.6b")
		base.Model = Model{}
	}
	m := &t.Model
	m.Layers = cmp.Or(m.Layers, base.Model.Layers)
	m.Hidden = cmp.Or(m.Hidden, base.Model.Hidden)
	m.Heads = cmp.Or(m.Heads, base.Model.Heads)
	m.FFN = cmp.Or(m.FFN, base.Model.FFN, 3*m.Hidden)
	m.KVHeads = cmp.Or(m.KVHeads, base.Model.KVHeads, m.Heads)
	m.HeadDim = cmp.Or(m.HeadDim, base.Model.HeadDim, m.Hidden/max(m.Heads, 1))

	t.Framework, t.Executor = cmp.Or(t.Framework, "torch"), cmp.Or(t.Executor, "local")
	t.Nodes, t.Slurm = cmp.Or(t.Nodes, 1), slurmFor(t.Executor, t.Slurm)
	t.KeepCheckpoints, t.CollectiveTimeout = cmp.Or(t.KeepCheckpoints, 3), cmp.Or(t.CollectiveTimeout, Duration(30*time.Minute))
	t.SeqLen = cmp.Or(t.SeqLen, base.SeqLen)
	t.GlobalBatch = cmp.Or(t.GlobalBatch, max(base.GlobalBatch, t.MicroBatch))
	for ; t.MicroBatch == 0; base.MicroBatch-- {
		if t.GlobalBatch%(base.MicroBatch*t.replicas()) == 0 || base.MicroBatch == 1 {
			t.MicroBatch = base.MicroBatch
		}
	}
	t.CheckpointEvery = cmp.Or(t.CheckpointEvery, base.CheckpointEvery)
	t.LR = cmp.Or(t.LR, base.LR)
	t.MinLR = cmp.Or(t.MinLR, new(tenth(t.LR)))
	t.WarmupSteps = cmp.Or(t.WarmupSteps, new(min(t.TotalSteps()/10, 2000)))
	t.Seed = cmp.Or(t.Seed, new(1))
	t.Validation = cmp.Or(t.Validation, new(0.001))
}

// tenth gives the number that a person would write, so that spelling the default out starts no new training.
func tenth(x float64) float64 {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.12g", x/10), 64)
	return rounded
}

// TotalSteps returns steps, or the fewest steps that cover tokens.
func (t *Train) TotalSteps() int {
	if t.Tokens == 0 {
		return int(t.Steps)
	}
	perStep := t.SeqLen * t.GlobalBatch
	return (int(t.Tokens) + perStep - 1) / perStep
}

func (v *validator) train(t *Train) {
	m := t.Model
	switch {
	case m.Preset != "":
		v.oneOf("train.model", m.Preset, "qwen3-0.6b", "qwen3-tiny")
	case m.Layers == 0 || m.Hidden == 0 || m.Heads == 0:
		v.add("train.model", "name a preset (qwen3-0.6b, qwen3-tiny), or give at least layers, hidden and heads")
	}
	if m.Heads > 0 && m.Hidden > 0 {
		v.require(m.Heads%m.KVHeads == 0, "train.model.kv_heads", "%d does not divide the %d heads", m.KVHeads, m.Heads)
		v.require(m.HeadDim > 0 && m.HeadDim%2 == 0, "train.model.head_dim",
			"is %d, and rotary embeddings need a positive even size", m.HeadDim)
	}
	v.oneOf("train.framework", t.Framework, "torch", "nemo")
	v.oneOf("train.executor", t.Executor, "local", "slurm")
	v.require(t.Nodes == 1 || t.Executor == "slurm", "train.nodes", "the local executor uses one node; set executor: slurm")
	v.require(t.LocalData == "" || t.Executor == "slurm", "train.local_data", "is for the slurm executor")
	v.require(t.LocalData == "" || strings.HasPrefix(t.LocalData, "/"), "train.local_data", "must be an absolute path")
	v.slurm("train.slurm", t.Slurm)
	v.nemo(t)

	if (t.Tokens == 0) == (t.Steps == 0) {
		v.add("train", "give either tokens or steps, above zero")
	} else {
		v.require(*t.WarmupSteps <= t.TotalSteps(), "train.warmup_steps",
			"%d is more than the %d steps of the training", *t.WarmupSteps, t.TotalSteps())
	}
	v.require(t.SeqLen >= 2, "train.seq_len", "must be at least 2")
	v.batch(t)
	v.require(*t.MinLR <= t.LR, "train.min_lr", "is above lr (%g)", t.LR)
	v.require(*t.Validation < 1, "train.validation", "is a share, and must be below 1")
	v.variables(t)
}

var settingName = regexp.MustCompile(`^[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)*$`)

func (v *validator) nemo(t *Train) {
	if t.Framework != "nemo" {
		v.require(len(t.Overrides) == 0, "train.overrides", "is for the nemo framework")
		return
	}
	v.require(t.GPUsPerNode == nil || *t.GPUsPerNode > 0, "train.gpus_per_node", "NeMo cannot train without GPUs")
	v.require(t.Executor != "slurm" || t.Slurm.Container+t.Slurm.Python != "", "train.slurm.container",
		"is required for NeMo, unless python names an interpreter that has megatron-bridge")
	v.require(*t.Seed > 0, "train.seed", "must be above 0 for NeMo")
	v.require(*t.WarmupSteps != t.TotalSteps() || t.TotalSteps() == 0, "train.warmup_steps",
		"must be less than the steps of the training for NeMo")
	for name := range t.Overrides {
		v.require(settingName.MatchString(name), "train.overrides."+name, "is not a name such as model.recompute_granularity")
	}
}
