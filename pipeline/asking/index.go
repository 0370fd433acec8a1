package asking

import (
	"cmp"
	"context"
	"encoding/binary"
	"path"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"nuruk/infra/llm"
	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/schemas/artifact"
)

const (
	// An entry of the index is 40 bits of a key's hash above a pack's number. The hash's top 16 bits choose the bucket.
	bucketBits, numberBits = 16, 24
	// cachedPacks is how many decoded packs stay in memory. Documents that move tend to move together.
	cachedPacks = 32
)

// A packRecord points at a pack of replies, and says what is in it.
type packRecord struct {
	artifact.Blob
	// Hashes has eight bytes for each reply's key. The index adds them to a record that lacks them.
	Hashes []byte `json:"hashes,omitzero"`
}

func hashesOf(rows []storedReply) (hashes []byte) {
	for _, row := range rows {
		hashes = binary.BigEndian.AppendUint64(hashes, xxh3.HashString(string(row.Key)))
	}
	return hashes
}

// An index finds any stored reply of a kind of stage by its key, whichever shard it was asked for.
// It is built from the packs' records, and takes about ten bytes of memory for each reply.
type index struct {
	store *store.Store
	root  string

	refreshing sync.Mutex
	refreshed  time.Time

	cache   *lru.Cache[artifact.Blob, map[artifact.Key]llm.Reply]
	reading singleflight.Group

	mu        sync.Mutex
	buckets   [1 << bucketBits][]uint64 // each in order
	packs     []artifact.Blob           // by number
	indexed   map[string]bool           // by the pack's hash
	preferred map[string]bool
}

func newIndex(s *store.Store, kind string) *index {
	ix := &index{store: s, root: "replies/" + kind + "/text", indexed: map[string]bool{}, preferred: map[string]bool{}}
	ix.cache, _ = lru.New[artifact.Blob, map[artifact.Key]llm.Reply](cachedPacks) // the size is valid
	return ix
}

// refresh adds the packs that other processes have stored, unless it has already run since the given time.
func (ix *index) refresh(ctx context.Context, since time.Time) error {
	ix.refreshing.Lock()
	defer ix.refreshing.Unlock()
	if ix.refreshed.After(since) {
		return nil
	}
	start := time.Now()
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(store.AtOnce)
	for object, err := range ix.store.Walk(reading, ix.root) {
		readers.Go(func() error {
			if err != nil {
				return err
			}
			return store.UnlessCorrupt(ix.readRecord(reading, object.Record()))
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	ix.refreshed = start
	return nil
}

func (ix *index) readRecord(ctx context.Context, name string) error {
	if path.Base(name) == preferred {
		packs, err := store.At[[]artifact.Blob](ix.store, name).Get(ctx)
		if packs != nil {
			ix.prefer(*packs)
		}
		return err
	}
	ix.mu.Lock()
	indexed := ix.indexed[path.Base(name)]
	ix.mu.Unlock()
	if indexed {
		return nil
	}
	record := store.At[packRecord](ix.store, name)
	pack, err := record.Get(ctx)
	if pack == nil {
		return err
	}
	if pack.Hashes == nil {
		rows, err := artifacts.GetRows[storedReply](ctx, ix.store, pack.Blob)
		if err != nil {
			return err
		}
		pack.Hashes = hashesOf(rows)
		if err := record.Put(ctx, *pack); err != nil {
			return err
		}
	}
	ix.add(*pack)
	return nil
}

// locate returns the bucket of a hash, and its entry with pack number zero.
func (ix *index) locate(hash uint64) (bucket *[]uint64, entry uint64) {
	return &ix.buckets[hash>>(64-bucketBits)], hash << bucketBits >> numberBits << numberBits
}

func (ix *index) add(pack packRecord) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.indexed[pack.BLAKE3] {
		return
	}
	number := uint64(len(ix.packs))
	ix.packs = append(ix.packs, pack.Blob)
	ix.indexed[pack.BLAKE3] = true
	for hash := range slices.Chunk(pack.Hashes, 8) {
		bucket, entry := ix.locate(binary.BigEndian.Uint64(hash))
		at, _ := slices.BinarySearch(*bucket, entry|number)
		*bucket = slices.Insert(*bucket, at, entry|number)
	}
}

// prefer marks packs whose replies went into a result. They come before those of a worker that lost a race.
func (ix *index) prefer(packs []artifact.Blob) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	for _, pack := range packs {
		ix.preferred[pack.BLAKE3] = true
	}
}

// candidates returns the packs that may have a key, in an order that does not depend on when they were indexed.
func (ix *index) candidates(key artifact.Key) []artifact.Blob {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	var first, others []artifact.Blob
	bucket, wanted := ix.locate(xxh3.HashString(string(key)))
	from, _ := slices.BinarySearch(*bucket, wanted)
	for _, entry := range (*bucket)[from:] {
		if entry>>numberBits != wanted>>numberBits {
			break
		}
		if pack := ix.packs[entry-wanted]; ix.preferred[pack.BLAKE3] {
			first = append(first, pack)
		} else {
			others = append(others, pack)
		}
	}
	byName := func(a, b artifact.Blob) int { return cmp.Compare(a.BLAKE3, b.BLAKE3) }
	slices.SortFunc(first, byName)
	slices.SortFunc(others, byName)
	return append(first, others...)
}

// find returns nil if no pack has the key, and a server's failure only if none has an answer.
func (ix *index) find(ctx context.Context, key artifact.Key) (found *llm.Reply, err error) {
	for _, pack := range ix.candidates(key) {
		replies, err := ix.readPack(ctx, pack)
		if store.UnlessCorrupt(err) != nil { // a pack that is gone has been collected
			return nil, err
		}
		if reply, has := replies[key]; has && !reply.ServerFailed() {
			return &reply, nil
		} else if has {
			found = &reply
		}
	}
	return found, nil
}

func (ix *index) readPack(ctx context.Context, pack artifact.Blob) (map[artifact.Key]llm.Reply, error) {
	if replies, cached := ix.cache.Get(pack); cached {
		return replies, nil
	}
	replies, err, _ := ix.reading.Do(pack.BLAKE3, func() (any, error) {
		rows, err := artifacts.GetRows[storedReply](ctx, ix.store, pack)
		replies := map[artifact.Key]llm.Reply{}
		for _, row := range rows {
			replies[row.Key] = row.Reply
		}
		if err == nil {
			ix.cache.Add(pack, replies)
		}
		return replies, err
	})
	return replies.(map[artifact.Key]llm.Reply), err
}
