// Package recipe is the YAML file in which users describe a run.
package recipe

import (
	"os"
	"path/filepath"
	"strings"
)

// Version is the recipe format that this build reads.
const Version = 1

// A Recipe takes corpora to a dataset, and optionally on to an evaluated model.
type Recipe struct {
	// The recipe format.
	Version int `json:"version,omitzero" jsonschema:"enum=1"`
	// Names the runs: letters of any script, digits, '-', '_' and '.'.
	Name string `json:"name"`
	// A hub name[@revision], or the path or s3:// URL of a tokenizer.json.
	Tokenizer string `json:"tokenizer"`
	// Tokenizers to try in order when the first cannot be downloaded.
	TokenizerFallbacks []string `json:"tokenizer_fallbacks,omitzero"`
	// The token that ends a document. Default: the tokenizer's end token, but never a chat one.
	EOD string `json:"eod,omitzero"`
	// The model for translate and score, unless they name their own.
	LLM *LLM `json:"llm,omitzero"`
	// Bytes of text in a shard. Default: 32M.
	ShardSize Count    `json:"shard_size,omitzero"`
	Corpora   []Corpus `json:"corpora"`
	// Without it no document is changed, or dropped for its content.
	Curate *Curate `json:"curate,omitzero"`
	// Without it the run ends at the dataset.
	Train *Train `json:"train,omitzero"`
	// Needs train.
	Eval *Eval `json:"eval,omitzero"`
	// How failures are met.
	Recovery *Recovery `json:"recovery,omitzero"`

	file  string
	dir   string
	text  []byte
	lines map[string]int // by place, such as "corpora[1].path"
}

// Source returns the recipe's absolute path and its contents, from which
// [Parse] makes it again, less any published corpora.
func (r *Recipe) Source() (file string, text []byte) {
	return filepath.Join(r.dir, filepath.Base(r.file)), r.text
}

// Path makes a local path from the recipe absolute.
func (r *Recipe) Path(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}
