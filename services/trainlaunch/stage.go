package trainlaunch

import (
	"context"
	"errors"
	"path"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"nuruk/infra/disk"
	"nuruk/pipeline/export"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// stage puts the dataset in the workdir, where trainings on the same data share
// it, and the model's config and tokenizer in the training's folder.
func (t *training) stage(ctx context.Context, a *jobFile, blend []run.Part) error {
	files, corpora, err := export.Dataset(ctx, t.store, blend, export.FileSize)
	if err != nil {
		return err
	}
	var contents []any
	for _, file := range files {
		contents = append(contents, file.Path, file.Key)
	}
	a.Corpora = corpora
	a.placeData(path.Base(string(artifact.KeyOf("staged", contents)))[:16])
	unlock, err := disk.Lock(ctx, a.Shared+".lock",
		func() { t.job.Notes(ctx)("waiting for another run to stage the same dataset") })
	if err != nil {
		return err
	}
	defer unlock()
	if !disk.Exists(a.Shared) {
		t.job.Notes(ctx)("staging the dataset in " + a.Shared)
	}
	if err := export.LinkFromSiblings(a.Shared, files); err != nil {
		return err
	}
	tokenizer := t.job.Run.Tokenizer
	return errors.Join(export.Sync(a.Shared, files), export.Sync(filepath.Join(t.folder, "base"), []export.File{
		export.Blob(ctx, t.store, "tokenizer.json", tokenizer.File),
		jsonFile("tokenizer_config.json",
			map[string]any{"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": tokenizer.EOD, "pad_token": tokenizer.EOD}),
		jsonFile("config.json", modelConfig(a.Settings.Training, t.dtype(), tokenizer.EODID)),
	}))
}

func jsonFile(name string, fields map[string]any) export.File {
	data, _ := json.Marshal(fields, json.Deterministic(true)) // they are plain values
	return export.Literal(name, data)
}

// modelConfig is Hugging Face's config.json, from which every framework builds the model.
func modelConfig(training run.Training, dtype string, eod uint32) map[string]any {
	m := training.Model
	return map[string]any{
		"architectures":           []string{"Qwen3ForCausalLM"},
		"model_type":              "qwen3",
		"dtype":                   dtype,
		"vocab_size":              m.VocabSize,
		"num_hidden_layers":       m.Layers,
		"hidden_size":             m.Hidden,
		"intermediate_size":       m.FFN,
		"num_attention_heads":     m.Heads,
		"num_key_value_heads":     m.KVHeads,
		"head_dim":                m.HeadDim,
		"max_position_embeddings": training.SeqLen,
		"rope_theta":              1e6,
		"rms_norm_eps":            1e-6,
		"tie_word_embeddings":     true,
		"bos_token_id":            eod,
		"eos_token_id":            eod,
	}
}
