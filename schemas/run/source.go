package run

import (
	"slices"
	"strings"

	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
)

// A File is one version of a source file, or a slice of it.
type File struct {
	URL     string `json:"url"`  // an absolute path, or a URL with no secret
	Name    string `json:"name"` // relative to the corpus's folder
	Size    int64  `json:"size"`
	Version string `json:"version"`        // the modification time, the ETag or a hash
	Root    string `json:"root,omitzero"`  // what links and redirects may not leave
	Parts   []File `json:"parts,omitzero"` // if it is stored in pieces
	Slice   Slice  `json:"slice,omitzero"`
	Inode   Inode  `json:"inode,omitzero"`
	// Query is a web address's, sealed. It is no part of any key, so a new signature has nothing read again.
	Query string `json:"query,omitzero"`
	// Commit is the one at which a file on the hub is read, whatever is pushed during the run. It is no part of any key.
	Commit string `json:"commit,omitzero"`
}

// An Inode tells apart versions of a local file that have the same size and modification time,
// which rsync -t, cp -p and tar can make. No program can set its fields.
type Inode struct {
	Number  uint64 `json:"number"`
	Changed int64  `json:"changed"` // ctime, in Unix nanoseconds
}

// A Slice is the bytes of a large file that one worker reads. Zero is all of it.
type Slice struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Bytes returns the size of the file's slice.
func (f File) Bytes() int64 {
	if f.Slice.To == 0 {
		return f.Size
	}
	return f.Slice.To - f.Slice.From
}

// A Copy is a file in the store, as chunks in order.
type Copy []artifact.Blob

// Blobs lists what the result refers to.
func (c Copy) Blobs() []artifact.Blob { return c }

// Size returns that of the file.
func (c Copy) Size() (size int64) {
	for _, chunk := range c {
		size += chunk.Size
	}
	return size
}

// Redact returns a path for messages: a web address loses its query, which may be a signature.
func Redact(path string) string {
	if strings.HasPrefix(path, "http") {
		path, _, _ = strings.Cut(path, "?")
	}
	return path
}

// Reading is what decides how a file is cut into documents and shards. Its
// fields are those of the recipe's corpus.
type Reading struct {
	Format    string         `json:"format,omitzero"`
	Quoting   *bool          `json:"quoting,omitzero"`
	Encoding  string         `json:"encoding,omitzero"`
	Documents string         `json:"documents,omitzero"`
	Text      []string       `json:"text,omitzero"`
	ID        string         `json:"id,omitzero"`
	Metadata  []string       `json:"metadata,omitzero"`
	Select    *recipe.Select `json:"select,omitzero"`
	ShardSize int            `json:"shard_size"`
}

// ReadingOf returns how to read a corpus, less the shard size, which is the recipe's. It keeps the fields that the stages need.
func ReadingOf(r *recipe.Recipe, c recipe.Corpus, stages ...Stage) Reading {
	reading := Reading{
		Format: c.Format, Quoting: c.Quoting, Encoding: c.Encoding,
		Documents: c.Documents, Text: c.Text, ID: c.ID, Metadata: c.Metadata, Select: c.Select,
	}
	var fields []string
	for _, stage := range stages {
		fields = append(fields, stage.Fields...)
	}
	for _, needed := range append(fields, r.FiltersOf(c).URLField) {
		if needed != "" && !slices.Contains(reading.Metadata, needed) {
			reading.Metadata = append(slices.Clone(reading.Metadata), needed)
		}
	}
	return reading
}

// Fields returns what is read of a record besides its text and id.
func (r Reading) Fields() []string {
	fields := slices.Clone(r.Metadata)
	if r.Select != nil && r.Select.Field != "" {
		fields = append(fields, r.Select.Field)
	}
	return fields
}
