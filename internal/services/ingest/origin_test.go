package ingest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/internal/schemas/artifact"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/run"
)

func TestADocumentKeepsALandmarkWhereverTheBoundariesFall(t *testing.T) {
	cutInto := func(texts []string, size int) map[string]event.Origin {
		o, found := newOrigins(run.File{Name: "a.jsonl"}, size, 500), map[string]event.Origin{}
		for shard := range slices.Chunk(texts, size) {
			for _, text := range shard {
				o.add(text)
			}
			origin := o.next()
			for _, text := range shard {
				found[text] = origin
			}
		}
		return found
	}
	share := func(a, b event.Origin) bool {
		return slices.ContainsFunc(a.Landmarks, func(key artifact.Key) bool { return slices.Contains(b.Landmarks, key) })
	}
	var texts []string
	for i := range 3000 {
		texts = append(texts, fmt.Sprintf("document %d", i))
	}
	before := cutInto(texts, 100)
	require.False(t, share(before[texts[0]], before[texts[2999]]))
	for name, after := range map[string]map[string]event.Origin{
		"smaller shards":  cutInto(texts, 7),
		"larger shards":   cutInto(texts, 1000),
		"a new first one": cutInto(append([]string{"new"}, texts...), 100),
	} {
		for _, text := range texts {
			require.True(t, share(before[text], after[text]), "%s: %s", name, text)
		}
	}
}
