package run

import (
	"slices"
	"strings"

	"nuruk/internal/schemas/artifact"
)

// Each kind of work carries its version. Raise one when the same input would
// give another result: that stage is then redone, and the later ones wherever
// its output has changed.
const (
	copyWork      = "copy/1"
	ingestWork    = "ingest/1"
	questionsWork = "questions/1"
	cleanWork     = "clean/1"
	signWork      = "sign/1"
	groupWork     = "group/1"
	dedupWork     = "dedup/1"
	translateWork = "translate/1"
	scoreWork     = "score/1"
	keepWork      = "keep/1"
	tokenizeWork  = "tokenize/1"
	packWork      = "pack/2"
	trainWork     = "train/1"
	evalWork      = "eval/1"
)

// DataVersions returns the kinds of work that build a dataset, with their versions.
func DataVersions() []string {
	return []string{ingestWork, questionsWork, cleanWork, signWork, groupWork, dedupWork, translateWork, scoreWork, keepWork, tokenizeWork, packWork}
}

// Versions returns those of [DataVersions] that the corpus goes through.
func (c *Corpus) Versions() []string {
	versions := []string{ingestWork, tokenizeWork, packWork}
	add := func(used bool, work ...string) {
		if used {
			versions = append(versions, work...)
		}
	}
	add(c.Curate != nil, cleanWork)
	add(c.Curate != nil && c.Curate.Benchmarks != nil, questionsWork)
	add(c.Dedup() != nil, signWork, groupWork, dedupWork)
	add(c.Translate != nil, translateWork)
	add(c.Score != nil, scoreWork, keepWork)
	return versions
}

// IsLLMWork reports whether a key names a result that cost LLM calls, or says that they were made.
func IsLLMWork(key string) bool {
	return slices.ContainsFunc([]string{translateWork, scoreWork, "replies"}, func(kind string) bool { return strings.HasPrefix(key, kind+"/") })
}

// CopyKey names a file's copy in the store.
func (f File) CopyKey() artifact.Key { return artifact.KeyOf(copyWork, f.Identity()) }

// DigestKey names the hash of a file's bytes.
func (f File) DigestKey() artifact.Key { return artifact.KeyOf("digest/1", f.Identity()) }

// Key names the shards of a file.
func (r Reading) Key(file File) artifact.Key { return artifact.KeyOf(ingestWork, file.Identity(), r) }

// QuestionsKey names a benchmark's questions, by what they are read from.
func QuestionsKey(from ...any) artifact.Key { return artifact.KeyOf(questionsWork, from) }

// Key names a shard, cleaned.
func (c Cleaning) Key(docs artifact.Blob) artifact.Key { return artifact.KeyOf(cleanWork, docs, c) }

// SignKey names the signature of a shard.
func (d *Dedup) SignKey(docs artifact.Blob) artifact.Key {
	return artifact.KeyOf(signWork, docs, d.Similarity)
}

// GroupKey names a step in grouping signatures, by its inputs.
func (d *Dedup) GroupKey(inputs ...any) artifact.Key {
	return artifact.KeyOf(groupWork, inputs, d.Similarity)
}

// Key names a shard without its copies.
func (d *Dedup) Key(docs, suspects artifact.Blob) artifact.Key {
	return artifact.KeyOf(dedupWork, docs, suspects, d.Similarity)
}

// CleanedKey names a corpus's documents as dedup gets them. It needs Curate.
func (c *Corpus) CleanedKey() artifact.Key {
	return artifact.KeyOf("cleaned", Identities(c.Files), c.Reading.Key(File{}), c.Curate.Key(artifact.Blob{}))
}

// Key names the translation of a shard. Where the model runs is no part of it.
func (t *Translate) Key(docs artifact.Blob) artifact.Key {
	if t == nil {
		return ""
	}
	return artifact.KeyOf(translateWork, docs, t.To, t.Prompt, t.PassageSize, t.LLM.Model)
}

// Key names the scores of a shard, whatever the threshold.
func (s *Score) Key(docs artifact.Blob) artifact.Key {
	if s == nil {
		return ""
	}
	rubrics := s.Rubrics()
	for value, rubric := range rubrics {
		rubric.Min = 0
		rubrics[value] = rubric
	}
	return artifact.KeyOf(scoreWork, docs, s.By, rubrics, s.LLM.Model)
}

// KeptKey names the documents of a shard that reach the threshold.
func (s *Score) KeptKey(scores artifact.Blob, docs artifact.Blob) artifact.Key {
	if s == nil {
		return ""
	}
	return artifact.KeyOf(keepWork, scores, docs, s.Rubrics())
}

// Key names the ids of a shard.
func (t Tokenizer) Key(docs artifact.Blob) artifact.Key {
	return artifact.KeyOf(tokenizeWork, docs, t.File, t.EODID)
}

// SplitKey names a shard's ids, divided for training and validation.
func (s *Spec) SplitKey(tokens Piece) artifact.Key {
	return artifact.KeyOf(packWork, tokens, s.Validation)
}

// RepliesKey names all that a corpus asks of its LLMs. A stage's key for no
// input stands for its settings and version.
//
// It only tells whether a run needs the servers, so it leaves out the inodes, which a chmod changes.
func (c *Corpus) RepliesKey() artifact.Key { return c.repliesKey(withoutInodes(c.Files)) }

func (c *Corpus) repliesKey(files []File) artifact.Key {
	var none artifact.Blob
	inputs := []any{files, c.Reading.Key(File{}), c.Translate.Key(none), c.Score.Key(none)}
	if c.Curate != nil {
		inputs = append(inputs, c.Curate.Key(none))
	}
	if d := c.Dedup(); d != nil {
		inputs = append(inputs, d.SignKey(none), d.GroupKey(d.Against), d.Key(none, none))
	}
	return artifact.KeyOf("replies", inputs...)
}

// CorpusKey names a corpus, packed. Its name and weight are no part of it.
func (s *Spec) CorpusKey(c *Corpus) artifact.Key {
	var none artifact.Blob
	return artifact.KeyOf("corpus", c.repliesKey(Identities(c.Files)), c.Score.KeptKey(none, none), s.Tokenizer.Key(none), s.SplitKey(Piece{}))
}

// TrainingKey is the identity of a training. Any edit that leaves it the same
// continues from the same checkpoints.
func (s *Spec) TrainingKey(blend []Part) artifact.Key {
	inputs := s.trainingInputs(blend)
	if s.Train.Training.NeMo {
		inputs = append(inputs, s.Train.DecisiveOverrides()) // even if there are none, to tell it from every key of format 1
	}
	return artifact.KeyOf(trainWork, inputs...)
}

// TrainingKeyOfFormat1 is that of a run whose spec has no versions. It leaves the overrides out.
func (s *Spec) TrainingKeyOfFormat1(blend []Part) artifact.Key {
	return artifact.KeyOf("train/1", s.trainingInputs(blend)...)
}

func (s *Spec) trainingInputs(blend []Part) []any {
	var data []any
	for _, part := range blend {
		data = append(data, part.Content, float32(part.Share)) // weights in the same ratio may differ in the last bits
	}
	return []any{data, s.Tokenizer.File, s.Tokenizer.EODID, s.Train.Training}
}

// Key names the evaluation of a model at one shot count.
func (e *Eval) Key(model artifact.Key, shots int) artifact.Key {
	return artifact.KeyOf(evalWork, model, e.Tasks, e.Included, e.Limit, shots)
}

// GenerationsKey names a model's continuations of the prompts.
func (e *Eval) GenerationsKey(model artifact.Key) artifact.Key {
	return artifact.KeyOf(evalWork, model, e.Prompts)
}
