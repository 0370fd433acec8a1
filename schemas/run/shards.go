package run

import (
	"fmt"
	"slices"

	"nuruk/schemas/artifact"
)

// StageResult is what a stage makes of a shard.
type StageResult struct {
	Docs    artifact.Blob `json:"docs"`             // those kept
	Drops   artifact.Blob `json:"drops,omitzero"`   // the others, with reasons
	Removed artifact.Blob `json:"removed,omitzero"` // the lines that were taken out of kept documents
	Counts  Counts        `json:"counts"`
}

// Blobs lists what the result refers to.
func (s StageResult) Blobs() []artifact.Blob { return []artifact.Blob{s.Docs, s.Drops, s.Removed} }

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
	// Held numbers the shard's documents that are in Validation, from 0.
	Held []int `json:"held,omitzero"`
}

// Blobs lists what the result refers to.
func (s Split) Blobs() []artifact.Blob { return append(s.Train.Blobs(), s.Validation.Blobs()...) }

// A PackedShard is the one result of a shard that a run counts.
type PackedShard struct {
	At     Cursor          `json:"at"`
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

// A Trail is a shard's documents along the way, from which any of them can be traced.
type Trail struct {
	Read      artifact.Blob   `json:"read,omitzero"` // those given to curate
	Signature Signature       `json:"signature,omitzero"`
	Steps     []TrailStep     `json:"steps,omitzero"`   // the stages between curation and tokenize, in order
	Removed   []artifact.Blob `json:"removed,omitzero"` // the lines that stages took out of documents
	Kept      artifact.Blob   `json:"kept,omitzero"`
	// SourceTokens has the ids of each kept document's source, if a stage restated it and some are held out.
	SourceTokens Piece `json:"source_tokens,omitzero"`
}

// A TrailStep is what one stage was given of a shard.
type TrailStep struct {
	Stage    StageName     `json:"stage"`
	Input    artifact.Blob `json:"input,omitzero"`
	Scores   artifact.Blob `json:"scores,omitzero"`
	Rewrites bool          `json:"rewrites,omitzero"`
	Tallies  Tallies       `json:"tallies,omitzero"`
}

// Step returns that of a stage. It is zero if the shard has not been through the stage.
func (t Trail) Step(stage StageName) TrailStep {
	if i := slices.IndexFunc(t.Steps, func(step TrailStep) bool { return step.Stage == stage }); i >= 0 {
		return t.Steps[i]
	}
	return TrailStep{}
}

// Blobs lists what the result refers to.
func (t Trail) Blobs() []artifact.Blob {
	blobs := append(slices.Concat(t.Signature.Blobs(), t.Removed, t.SourceTokens.Blobs()), t.Read, t.Kept)
	for _, step := range t.Steps {
		blobs = append(blobs, step.Input, step.Scores)
	}
	return blobs
}

// A Builder is the run that built a corpus, and its name for it. The history has
// the corpus's scores under those.
type Builder struct {
	Run    string `json:"run"`
	Corpus string `json:"corpus"`
}

// Packed is a corpus that has been through every stage.
type Packed struct {
	Counts
	Tokens           int64         `json:"tokens"` // held-out ones included
	ValidationTokens int64         `json:"validation_tokens"`
	Content          artifact.Key  `json:"content"` // stands for the ids alone, or without a tokenizer for the documents
	Listing          artifact.Blob `json:"listing"` // a Listing, as JSON
	BuiltBy          Builder       `json:"built_by"`
	// Why the corpus was stopped early, if it was. It then has no tokens.
	Stopped string `json:"stopped,omitzero"`
	// ComparedWith has the Content of each corpus in which dedup looked for originals.
	ComparedWith map[string]artifact.Key `json:"compared_with,omitzero"`
	Findings     map[StageName]Findings  `json:"findings,omitzero"`
}

// Blobs lists what the result refers to directly.
func (p Packed) Blobs() []artifact.Blob {
	blobs := []artifact.Blob{p.Listing}
	for _, found := range p.Findings {
		if found.Student != nil {
			blobs = append(blobs, found.Student.Model)
		}
	}
	return blobs
}

// A Listing holds a packed corpus's shards, in input order.
type Listing struct {
	Shards []PackedShard `json:"shards"`
}

// Pieces returns those that have documents.
func (l Listing) Pieces() (train, validation []Piece) {
	for _, shard := range l.Shards {
		if shard.Split.Train.Documents > 0 {
			train = append(train, shard.Split.Train)
		}
		if shard.Split.Validation.Documents > 0 {
			validation = append(validation, shard.Split.Validation)
		}
	}
	return train, validation
}

// Kept returns the lists of kept documents.
func (l Listing) Kept() (kept []artifact.Blob) {
	for _, shard := range l.Shards {
		if shard.Trail.Kept.Size > 0 {
			kept = append(kept, shard.Trail.Kept)
		}
	}
	return kept
}

// Drops returns the lists of dropped documents.
func (l Listing) Drops() (drops []artifact.Blob) {
	for _, shard := range l.Shards {
		drops = append(drops, shard.Drops...)
	}
	return drops
}

// Removed returns the lists of lines that were taken out of documents.
func (l Listing) Removed() (removed []artifact.Blob) {
	for _, shard := range l.Shards {
		removed = append(removed, shard.Trail.Removed...)
	}
	return removed
}

// Blobs lists what the result refers to.
func (l Listing) Blobs() (blobs []artifact.Blob) {
	for _, shard := range l.Shards {
		blobs = append(blobs, slices.Concat(shard.Drops, shard.Split.Blobs(), shard.Trail.Blobs())...)
	}
	return blobs
}
