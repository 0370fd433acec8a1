package ingest

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
)

// origins names the shards of a file as it is cut. Its zero value is ready.
type origins struct{ texts xxh3.Hasher }

func (o *origins) add(text string) {
	hash := xxh3.HashString128(text)
	_, _ = o.texts.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, hash.Hi), hash.Lo))
}

// next ends a shard.
func (o *origins) next() event.Origin {
	defer o.texts.Reset()
	return event.Origin{Text: artifact.KeyOf("text", o.texts.Sum128().Bytes())}
}
