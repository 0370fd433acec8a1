// Package shard has the rows of a shard: documents, drops and scores.
package shard

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MostRows bounds a shard of documents that are empty or tiny.
const MostRows = 200_000

// A Ref leads from a document back to its record in the source.
type Ref struct {
	ID     string `json:"id,omitzero"` // the source's own, if it has one
	Source string `json:"source"`      // the file, relative to the corpus's folder, then any member
	// Record is the line, row or element, from 1. In a slice of a large JSONL
	// file it counts from the line that starts at the byte Offset.
	Record int64 `json:"record"`
	Offset int64 `json:"offset,omitzero"`
	// Part counts the documents that came before this one in the same record.
	Part int `json:"part,omitzero"`
	// Version numbers the texts that a stage made of one document, from 1. The second text of the first is 1.2.
	Version  string   `json:"version,omitzero"`
	Metadata Metadata `json:"metadata,omitzero"`
}

// Metadata is the fields that the recipe keeps with a document.
type Metadata map[string]jsontext.Value

// Value returns a field as text: a string without its quotes, and anything else as JSON.
func (m Metadata) Value(field string) string {
	var value string // a table may hold a number as text, and JSON as either
	if json.Unmarshal(m[field], &value) != nil {
		value = strings.ToValidUTF8(string(m[field]), "\ufffd")
	}
	return strings.TrimSpace(value)
}

func (r Ref) String() string {
	if r.Offset > 0 {
		return fmt.Sprintf("%s:%d from byte %d", r.Source, r.Record, r.Offset)
	}
	return fmt.Sprintf("%s:%d", r.Source, r.Record)
}

// Name returns the document's id, or else its place. nuruk trace finds it by either.
func (r Ref) Name() string {
	if r.ID != "" {
		return r.ID
	}
	return r.String()
}

// Key tells a document from the others of its corpus, at any stage.
func (r Ref) Key() string { return fmt.Sprint(r.String(), " ", r.Part, " ", r.Version, " ", r.ID) }

// Reference lets the rows that embed a Ref be put in an [Index].
func (r Ref) Reference() Ref { return r }

// A Document is a text on its way to the dataset.
type Document struct {
	Ref
	Text string `json:"text"`
	// Original is the text as an earlier stage was given it. It is set only for a stage that asks for it.
	Original string `json:"-"`
}

// A Drop is a document that left the pipeline.
type Drop struct {
	Ref
	Reason string    `json:"reason"`          // what the counts call it
	Detail string    `json:"detail,omitzero"` // the cause, for a person
	Reply  string    `json:"reply,omitzero"`  // the LLM's, if it decided
	Raw    []byte    `json:"raw,omitzero"`    // an unreadable record
	CopyOf *Original `json:"copy_of,omitzero"`
}

// A Removal is a line, or part of one, that a stage took out of a document which it kept.
type Removal struct {
	Ref
	Reason string `json:"reason"`
	Text   string `json:"text"`
}

// An Original is the earlier document that another is a copy of.
type Original struct {
	Corpus string `json:"corpus,omitzero"` // unless it is the copy's own
	Ref
	Similarity float64 `json:"similarity"`
}

// A Verdict is a document to keep, unless Drop has a reason. That of a stage which only scores has only its Score.
type Verdict struct {
	Keep  Document
	Drop  Drop
	Score *Score
	// Removed is what the stage took out of the text that it keeps.
	Removed []Removal
}

// Failure returns why the stage made nothing of the document. Its reason is empty if it did.
func (v Verdict) Failure() Drop {
	if v.Score != nil {
		return v.Score.Failure()
	}
	return v.Drop
}

// PartitionOf sorts verdicts into the two lists, in order.
func PartitionOf(verdicts []Verdict) (partition Partition) {
	for _, verdict := range verdicts {
		partition.Add(verdict)
	}
	return partition
}

// Partition is the documents that a stage kept and dropped.
type Partition struct {
	Kept    []Document
	Drops   []Drop
	Removed []Removal
}

// Add adds a document to its list.
func (s *Partition) Add(v Verdict) {
	if v.Drop.Reason == "" {
		s.Kept = append(s.Kept, v.Keep)
		s.Removed = append(s.Removed, v.Removed...)
	} else {
		s.Drops = append(s.Drops, v.Drop)
	}
}

// Reasons that more than one service knows.
const (
	Unreadable = "unreadable" // a record that ingest could not parse
	NotData    = "not_data"   // something that is no record, listed but not counted as read
	Duplicate  = "duplicate"  // its text is that of a document which is kept
	Stopped    = "stopped"    // its corpus was stopped early
)

// MayBeUnanswered reports whether a reason for a drop is one that an LLM server's failure can lead to.
// A stage that asks for text puts its kind before these, as in translate_form.
func MayBeUnanswered(reason string) bool {
	_, cause, _ := strings.Cut(reason, "_")
	return reason == "unscored" || slices.Contains([]string{"unanswerable", "too_long", "form", "loop", "unfinished"}, cause)
}

// A Score is a model's judgement of a document.
type Score struct {
	Ref
	Rubric     string   `json:"rubric"`
	Score      *float64 `json:"score"` // nil if no reply could be read
	Reply      string   `json:"reply"`
	Characters int      `json:"characters"` // in the whole document
	// Estimate is a student model's raw output, which ranks the documents that have the same score.
	Estimate *float32 `json:"estimate,omitzero"`
	// ByStudent says that the score is the student's, and not the judge's.
	ByStudent bool `json:"by_student,omitzero"`
}

// ScoreOf returns a document's score by a rubric.
func ScoreOf(doc Document, rubric string, score float64) *Score {
	return &Score{Ref: doc.Ref, Rubric: rubric, Score: &score, Characters: utf8.RuneCountInString(doc.Text)}
}

// Failure returns the drop for a document without a score, or else one with no reason.
func (s Score) Failure() Drop {
	if s.Score != nil {
		return Drop{}
	}
	return Drop{Ref: s.Ref, Reason: "unscored", Detail: "no reply ended with a score", Reply: s.Reply}
}
