package ingest

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"nuruk/internal/schemas/artifact"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/run"
)

// landmarkSpacing is the mean bytes of text between landmarks. Changing it
// parts documents from their stored replies.
const landmarkSpacing = 4_000_000

// origins names the shards of a file as it is cut.
//
// A shard has the landmarks among its documents, and the last one before them.
// So wherever the boundaries fall, a document's shard has the landmark that the
// document follows.
type origins struct {
	cut       artifact.Key
	spacing   uint64
	texts     *xxh3.Hasher
	previous  uint64 // the hash of the last text
	landmarks []artifact.Key
}

func newOrigins(file run.File, shardSize int, spacing uint64) *origins {
	return &origins{
		cut: artifact.KeyOf("cut", file, shardSize), spacing: spacing, texts: xxh3.New(),
		landmarks: []artifact.Key{artifact.KeyOf("landmark", file.Name, file.Slice.From)},
	}
}

func (o *origins) add(text string) {
	hash := xxh3.HashString128(text)
	_, _ = o.texts.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, hash.Hi), hash.Lo))
	// A landmark stands for two documents, so that a text which is all over the corpus makes no common one.
	if (hash.Hi+o.previous)%o.spacing < uint64(len(text)) {
		o.landmarks = append(o.landmarks, artifact.KeyOf("landmark", o.previous, hash.Lo))
	}
	o.previous = hash.Lo
}

// next ends a shard.
func (o *origins) next() event.Origin {
	origin := event.Origin{Text: artifact.KeyOf("text", o.texts.Sum128().Bytes()), Landmarks: o.landmarks, Cut: o.cut}
	o.landmarks = []artifact.Key{o.landmarks[len(o.landmarks)-1]}
	o.texts.Reset()
	return origin
}
