package pii

import (
	"bytes"
	"maps"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// A Masker hides personal data in what is shown of a corpus. The store keeps it as it was read,
// and a document that is dropped early has never been masked. A nil Masker changes nothing.
type Masker map[string]string // placeholders by kind

// MaskerOf returns nil unless the corpus is masked.
func MaskerOf(corpus *run.Corpus) Masker {
	if corpus == nil || corpus.Curate == nil {
		return nil
	}
	return corpus.Curate.Placeholders
}

// Text masks a text.
func (m Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return Mask(text, m, map[string]int64{})
}

var jsonEscape = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+|\\[nrt]`)

// Raw masks bytes that have not been decoded. JSON's escapes and UTF-16's zero bytes
// would hide a number, so a record that has one comes back without those.
func (m Masker) Raw(raw []byte) []byte {
	if m == nil {
		return raw
	}
	plain := jsonEscape.ReplaceAllStringFunc(strings.ReplaceAll(string(raw), "\x00", ""), func(escape string) string {
		text, _ := jsontext.AppendUnquote(nil, `"`+escape+`"`) // half a surrogate pair becomes U+FFFD
		return string(text)
	})
	if masked := m.Text(plain); masked != plain {
		return []byte(masked)
	}
	return raw
}

// Ref masks a document's id and metadata. A field that has personal data becomes a string.
func (m Masker) Ref(ref shard.Ref) shard.Ref {
	if m == nil {
		return ref
	}
	ref.ID, ref.Metadata = m.Text(ref.ID), maps.Clone(ref.Metadata)
	for name := range ref.Metadata {
		value := []byte(ref.Metadata.Value(name))
		if masked := m.Raw(value); !bytes.Equal(masked, value) {
			ref.Metadata[name], _ = jsontext.AppendQuote(nil, masked)
		}
	}
	return ref
}

// Drop masks all that a drop tells of its document.
func (m Masker) Drop(drop shard.Drop) shard.Drop {
	drop.Ref, drop.Raw = m.Ref(drop.Ref), m.Raw(drop.Raw)
	drop.Detail, drop.Reply = m.Text(drop.Detail), m.Text(drop.Reply)
	drop.CopyOf = m.Original(drop.CopyOf)
	return drop
}

// Removal masks a line that was taken out of a document.
func (m Masker) Removal(removal shard.Removal) shard.Removal {
	removal.Ref, removal.Text = m.Ref(removal.Ref), m.Text(removal.Text)
	return removal
}

// Original masks the reference to the document that another is a copy of, which may be nil.
func (m Masker) Original(original *shard.Original) *shard.Original {
	if original == nil {
		return nil
	}
	masked := *original
	masked.Ref = m.Ref(original.Ref)
	return &masked
}
