// Package keys names each piece of work by everything that decides its result, and by nothing else.
package keys

import (
	"slices"

	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// Each kind of work carries its version. Raise one when the same input would give another
// result: that stage is then redone, and the later ones wherever its output has changed.
const (
	copyWork      = "copy/1"
	ingestWork    = "ingest/1"
	questionsWork = "questions/1"
	cleanWork     = "clean/1"
	signWork      = "sign/1"
	groupWork     = "group/1"
	dedupWork     = "dedup/1"
	keepWork      = "keep/1"
	tokenizeWork  = "tokenize/1"
	packWork      = "pack/2"
	trainWork     = "train/1"
	evalWork      = "eval/1"
)

// DataVersions returns the built-in kinds of work that build a dataset, with their versions.
func DataVersions() []string {
	return []string{ingestWork, questionsWork, cleanWork, signWork, groupWork, dedupWork, keepWork, tokenizeWork, packWork}
}

// Versions returns those of [DataVersions] that a corpus goes through.
func Versions(c *run.Corpus) []string {
	versions := []string{ingestWork, tokenizeWork, packWork}
	add := func(used bool, work ...string) {
		if used {
			versions = append(versions, work...)
		}
	}
	add(c.Curate != nil, cleanWork)
	add(c.Curate != nil && c.Curate.Benchmarks != nil, questionsWork)
	add(c.Dedup() != nil, signWork, groupWork, dedupWork)
	add(slices.ContainsFunc(c.Stages, func(s run.Stage) bool { return s.Threshold != nil }), keepWork)
	return versions
}

// identity returns the part of a file's description that keys include. It leaves out the signature of a URL.
func identity(file run.File) run.File {
	file.Query = ""
	return file
}

// Identities returns the parts of files' descriptions that keys include.
func Identities(files []run.File) (all []run.File) {
	for _, file := range files {
		all = append(all, identity(file))
	}
	return all
}

func withoutInodes(files []run.File) []run.File {
	all := Identities(files)
	for i := range all {
		all[i].Inode, all[i].Parts = run.Inode{}, withoutInodes(all[i].Parts)
	}
	return all
}

// Copy names a file's copy in the store.
func Copy(file run.File) artifact.Key { return artifact.KeyOf(copyWork, identity(file)) }

// Digest names the hash of a file's bytes.
func Digest(file run.File) artifact.Key { return artifact.KeyOf("digest/1", identity(file)) }

// Ingest names the shards of a file.
func Ingest(r run.Reading, file run.File) artifact.Key {
	return artifact.KeyOf(ingestWork, identity(file), r)
}

// Questions names a benchmark's questions, by what they are read from.
func Questions(from ...any) artifact.Key { return artifact.KeyOf(questionsWork, from) }

// Clean names a shard after a cleaning.
func Clean(c run.Cleaning, docs artifact.Blob) artifact.Key {
	return artifact.KeyOf(cleanWork, docs, c)
}

// Sign names the signature of a shard.
func Sign(d *run.Dedup, docs artifact.Blob) artifact.Key {
	return artifact.KeyOf(signWork, docs, d.Similarity)
}

// Group names a step in grouping signatures, by its inputs.
func Group(d *run.Dedup, inputs ...any) artifact.Key {
	return artifact.KeyOf(groupWork, inputs, d.Similarity)
}

// Dedup names a shard without its copies.
func Dedup(d *run.Dedup, docs, suspects artifact.Blob) artifact.Key {
	return artifact.KeyOf(dedupWork, docs, suspects, d.Similarity)
}

// Cleaned names the documents of a curated corpus, as dedup gets them.
func Cleaned(c *run.Corpus) artifact.Key {
	return artifact.KeyOf("cleaned", Identities(c.Files), Ingest(c.Reading, run.File{}), Clean(c.Curate.Cleaning, artifact.Blob{}))
}

// Tokenize names the ids of a shard.
func Tokenize(t run.Tokenizer, docs artifact.Blob) artifact.Key {
	return artifact.KeyOf(tokenizeWork, docs, t.File, t.EODID)
}

// Split names a shard's ids, divided for training and validation.
func Split(s *run.Spec, tokens run.Piece) artifact.Key {
	return artifact.KeyOf(packWork, tokens, s.Validation)
}

// Replies names all that a corpus asks of its LLMs. It only tells whether a run
// needs the servers, so it leaves out the inodes, which a chmod changes.
func Replies(c *run.Corpus) artifact.Key { return replies(c, withoutInodes(c.Files)) }

// replies hashes each stage's key for an empty input, which represents the stage's settings and version.
func replies(c *run.Corpus, files []run.File) artifact.Key {
	var none artifact.Blob
	inputs := append([]any{files, Ingest(c.Reading, run.File{})}, listed(c.Stages)...)
	if c.Curate != nil {
		inputs = append(inputs, Clean(c.Curate.Cleaning, none))
	}
	if d := c.Dedup(); d != nil {
		inputs = append(inputs, Sign(d, none), Group(d, d.Against), Dedup(d, none, none))
	}
	return artifact.KeyOf("replies", inputs...)
}

// Corpus names a packed corpus. Its name and weight are no part of it.
func Corpus(s *run.Spec, c *run.Corpus) artifact.Key {
	var none artifact.Blob
	return artifact.KeyOf("corpus", replies(c, Identities(c.Files)), lastThreshold(c.Stages), Tokenize(s.Tokenizer, none), Split(s, run.Piece{}))
}
