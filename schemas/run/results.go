package run

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"nuruk/schemas/artifact"
	"nuruk/schemas/shard"
)

// Counts accounts for documents: read is kept plus all that were dropped.
type Counts struct {
	Read    int64            `json:"read"`
	Kept    int64            `json:"kept"`
	Dropped map[string]int64 `json:"dropped"` // by reason
	// Files, members and responses that are not data, and so are no part of read.
	Skipped int64 `json:"skipped,omitzero"`
}

// Plus returns the counts of two sets of documents together.
func (c Counts) Plus(other Counts) Counts {
	sum := Counts{Read: c.Read + other.Read, Kept: c.Kept + other.Kept, Skipped: c.Skipped + other.Skipped, Dropped: map[string]int64{}}
	maps.Copy(sum.Dropped, c.Dropped)
	for reason, n := range other.Dropped {
		sum.Dropped[reason] += n
	}
	return sum
}

// CountDrops adds documents that were dropped. Dropped must not be nil.
func (c *Counts) CountDrops(drops []shard.Drop) {
	for _, drop := range drops {
		if drop.Reason == shard.NotData {
			c.Skipped++
		} else {
			c.Read++
			c.Dropped[drop.Reason]++
		}
	}
}

// Then returns the counts after a further stage has read what c kept.
func (c Counts) Then(next Counts) Counts {
	after := c.Plus(next)
	after.Read, after.Kept = c.Read, next.Kept
	return after
}

// Sifted is what a stage makes of a shard.
type Sifted struct {
	Docs   artifact.Blob `json:"docs"`           // those kept
	Drops  artifact.Blob `json:"drops,omitzero"` // the others, with reasons
	Counts Counts        `json:"counts"`
}

// Blobs lists what the result refers to.
func (s Sifted) Blobs() []artifact.Blob { return []artifact.Blob{s.Docs, s.Drops} }

// A Piece is a Megatron .bin and .idx pair with the ids of part of a corpus.
type Piece struct {
	Bin       artifact.Blob `json:"bin"`
	Idx       artifact.Blob `json:"idx"`
	Documents int64         `json:"documents"`
	Tokens    int64         `json:"tokens"`
}

// Blobs lists what the result refers to.
func (p Piece) Blobs() []artifact.Blob { return []artifact.Blob{p.Bin, p.Idx} }

// A Split is a shard's ids, divided. Either half may be zero.
type Split struct {
	Train      Piece `json:"train,omitzero"`
	Validation Piece `json:"validation,omitzero"`
}

// Blobs lists what the result refers to.
func (s Split) Blobs() []artifact.Blob { return append(s.Train.Blobs(), s.Validation.Blobs()...) }

// A PackedShard is the one result of a shard that a run counts.
type PackedShard struct {
	Split  Split           `json:"split"`
	Counts Counts          `json:"counts"`
	Drops  []artifact.Blob `json:"drops,omitzero"`
	Trail  Trail           `json:"trail"`
}

// A Cursor is a shard's place in its corpus: the file's number, and the shard's in the file.
type Cursor struct {
	File  int `json:"file"`
	Shard int `json:"shard"`
}

func (c Cursor) String() string { return fmt.Sprintf("%05d-%05d", c.File, c.Shard) }

// A Stretch is a corpus's shards from one place up to the next.
type Stretch struct {
	Shards []PackedShard `json:"shards"`
	Next   Cursor        `json:"next"`
}

// A Trail is a shard's documents along the way, for a person to look at.
type Trail struct {
	Sources artifact.Blob `json:"sources,omitzero"` // those given to translate
	Judged  artifact.Blob `json:"judged,omitzero"`  // those given to score
	Scores  artifact.Blob `json:"scores,omitzero"`
	Kept    artifact.Blob `json:"kept,omitzero"`
}

// A Builder is the run that built a corpus, and its name for it. That run has
// the corpus's shards and scores.
type Builder struct {
	Run    string `json:"run"`
	Corpus string `json:"corpus"`
}

// Packed is a corpus that has been through every stage.
type Packed struct {
	Counts
	Tokens           int64         `json:"tokens"` // held-out ones included
	ValidationTokens int64         `json:"validation_tokens"`
	Content          artifact.Key  `json:"content"` // stands for the ids alone
	Listing          artifact.Blob `json:"listing"` // a Listing, as JSON
	BuiltBy          Builder       `json:"built_by"`
	// Why the corpus was stopped early, if it was. It then has no tokens.
	Stopped string `json:"stopped,omitzero"`
}

// Blobs lists what the result refers to directly.
func (p Packed) Blobs() []artifact.Blob { return []artifact.Blob{p.Listing} }

// A Listing holds a packed corpus's pieces and drops, in input order.
type Listing struct {
	Train      []Piece         `json:"train"`
	Validation []Piece         `json:"validation"`
	Drops      []artifact.Blob `json:"drops"`
}

// Blobs lists what the result refers to.
func (l Listing) Blobs() []artifact.Blob {
	blobs := slices.Clone(l.Drops)
	for _, piece := range slices.Concat(l.Train, l.Validation) {
		blobs = append(blobs, piece.Blobs()...)
	}
	return blobs
}

// A Part is a corpus's place in the blend.
type Part struct {
	Corpus  string        `json:"corpus"`
	Share   float64       `json:"share"`   // of the tokens that training reads
	Tokens  int64         `json:"tokens"`  // less those held out
	Repeats float64       `json:"repeats"` // how many times training reads it; zero without training
	Content artifact.Key  `json:"content"`
	Listing artifact.Blob `json:"listing"`
}

// A Model is an exported Hugging Face folder.
type Model struct {
	Files map[string]artifact.Blob `json:"files"`
	Train TrainSummary             `json:"train"`
}

// Blobs lists what the result refers to.
func (m Model) Blobs() []artifact.Blob { return slices.Collect(maps.Values(m.Files)) }

// TrainSummary describes a finished training.
type TrainSummary struct {
	Steps               int     `json:"steps"`
	Attempts            int     `json:"attempts"`
	Parameters          int64   `json:"parameters"`
	FirstLoss           float64 `json:"first_loss"`
	LastLoss            float64 `json:"last_loss"`
	FirstValidationLoss float64 `json:"first_validation_loss,omitzero"`
	LastValidationLoss  float64 `json:"last_validation_loss,omitzero"`
	// Steps that made no update, since the loss went wrong there twice.
	Skipped []int `json:"skipped_steps,omitzero"`
}

// A State says whether and how a run has ended.
type State string

// The states of a run.
const (
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Interrupted State = "interrupted"
	Cancelled   State = "cancelled"
)

// An Outcome is how a run ended.
type Outcome struct {
	State State     `json:"state"`
	Error string    `json:"error,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
}

// SummaryVersion is the format of summary.json.
const SummaryVersion = 1

// A Summary is all that a run has produced so far.
type Summary struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	Outcome
	Started time.Time                `json:"started"`
	Corpora map[string]CorpusSummary `json:"corpora"` // those that are packed
	Train   *TrainSummary            `json:"train,omitzero"`
	// The final model's scores.
	Eval []EvalResult `json:"eval,omitzero"`
	// Every model's: checkpoints by step, the final one, then baselines.
	Evaluations []Evaluation `json:"evaluations,omitzero"`
}

// A CorpusSummary is a corpus's counts and its place in the blend.
type CorpusSummary struct {
	Counts
	Tokens           int64   `json:"tokens"` // held-out ones included
	ValidationTokens int64   `json:"validation_tokens,omitzero"`
	Share            float64 `json:"share,omitzero"`
	Repeats          float64 `json:"repeats,omitzero"`
	// Why the corpus was stopped early, if it was.
	Stopped string `json:"stopped,omitzero"`
}
