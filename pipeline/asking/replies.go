package asking

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"nuruk/infra/llm"
	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
)

// preferred names the list of packs that a shard's counted results came from.
const preferred = "preferred"

// replies is what models have said about one source shard at one stage. There
// are too many for an object each, so they are stored in packs:
//
//	replies/STAGE/text/TEXT/PACK        a pack that was written for the shard with those texts
//	replies/STAGE/text/TEXT/preferred   packs to read first, wherever they were written
//
// A shard looks for replies in its own folder first, and then in the [index], which covers every folder.
type replies struct {
	store  *store.Store
	folder string
	index  *index
	asking singleflight.Group

	mu      sync.Mutex
	known   map[artifact.Key]knownReply
	packs   []artifact.Blob // in the order that they were read or written
	used    map[artifact.Blob]bool
	unsaved []storedReply
}

type storedReply struct {
	Key artifact.Key `json:"key"`
	llm.Reply
}

type knownReply struct {
	llm.Reply
	pack artifact.Blob // zero until it is saved
	// shelved means that the reply has been saved in a pack, and dropped from memory.
	// Few new replies are needed twice, and keeping them would hold each translation in memory twice.
	shelved bool
}

func replyKey(model string, request llm.Request) artifact.Key {
	return artifact.KeyOf("reply", model, request)
}

func newReplies(ix *index, origin event.Origin) *replies {
	return &replies{
		store: ix.store, folder: ix.root + "/" + path.Base(string(origin.Text)), index: ix,
		known: map[artifact.Key]knownReply{}, used: map[artifact.Blob]bool{},
	}
}

func (r *replies) preference() store.Record[[]artifact.Blob] {
	return store.At[[]artifact.Blob](r.store, r.folder+"/"+preferred)
}

// load reads the shard's own packs. It passes over what is damaged: those replies are asked for again.
func (r *replies) load(ctx context.Context) error {
	names, err := r.store.Records(ctx, r.folder)
	if err != nil || len(names) == 0 {
		return err
	}
	first, err := r.preference().Get(ctx)
	if first != nil {
		for i := 0; i < len(*first) && store.UnlessCorrupt(err) == nil; i++ {
			err = r.loadPack(ctx, (*first)[i])
		}
	}
	for i := 0; i < len(names) && store.UnlessCorrupt(err) == nil; i++ {
		if names[i] == preferred || slices.ContainsFunc(r.packs, func(pack artifact.Blob) bool { return pack.BLAKE3 == names[i] }) {
			continue
		}
		var pack *packRecord
		if pack, err = store.At[packRecord](r.store, r.folder+"/"+names[i]).Get(ctx); pack != nil {
			err = r.loadPack(ctx, pack.Blob)
		}
	}
	return store.UnlessCorrupt(err)
}

func (r *replies) loadPack(ctx context.Context, pack artifact.Blob) error {
	if slices.Contains(r.packs, pack) {
		return nil
	}
	rows, err := artifacts.GetRows[storedReply](ctx, r.store, pack)
	for _, row := range rows {
		if known, have := r.known[row.Key]; !have || known.ServerFailed() && !row.ServerFailed() {
			r.known[row.Key] = knownReply{Reply: row.Reply, pack: pack}
		}
	}
	r.packs = append(r.packs, pack)
	return err
}

// recall returns a stored reply, or else calls ask. Concurrent callers with the same key share one call.
// With answersOnly, it ignores a stored server failure.
func (r *replies) recall(
	ctx context.Context, key artifact.Key, answersOnly bool, ask func() (llm.Reply, error),
) (llm.Reply, error) {
	reply, err, _ := r.asking.Do(fmt.Sprint(key, answersOnly), func() (any, error) {
		stored, err := r.find(ctx, key)
		if err != nil {
			return llm.Reply{}, err
		} else if stored == nil || answersOnly && stored.ServerFailed() {
			return ask()
		}
		return *stored, nil
	})
	return reply.(llm.Reply), err
}

// find returns nil if no reply is stored. It copies another shard's into this one's
// packs, so that garbage collection can treat each shard's folder by itself.
func (r *replies) find(ctx context.Context, key artifact.Key) (*llm.Reply, error) {
	r.mu.Lock()
	known, ok := r.known[key]
	r.used[known.pack] = true
	r.mu.Unlock()
	if known.shelved {
		reply, err := r.unshelve(ctx, known.pack, key)
		return &reply, err
	} else if ok {
		return &known.Reply, nil
	}
	reply, err := r.index.find(ctx, key)
	if reply != nil {
		r.add(key, *reply)
	}
	return reply, err
}

// unshelve loads a whole pack into memory, so that the pack is not read again for each of its replies.
func (r *replies) unshelve(ctx context.Context, pack artifact.Blob, key artifact.Key) (llm.Reply, error) {
	_, err, _ := r.asking.Do(pack.BLAKE3, func() (any, error) {
		rows, err := artifacts.GetRows[storedReply](ctx, r.store, pack)
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, row := range rows {
			if r.known[row.Key].pack == pack { // or else a later reply has taken its place
				r.known[row.Key] = knownReply{Reply: row.Reply, pack: pack}
			}
		}
		return nil, err
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known[key].Reply, err
}

func (r *replies) add(key artifact.Key, reply llm.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known[key], r.unsaved = knownReply{Reply: reply}, append(r.unsaved, storedReply{key, reply})
}

// save stores the new replies as a pack. Calls must not overlap.
func (r *replies) save(ctx context.Context) error {
	r.mu.Lock()
	rows := r.unsaved
	r.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	pack, err := artifacts.PutRows(ctx, r.store, rows)
	record := packRecord{pack, hashesOf(rows)}
	if err == nil {
		err = store.At[packRecord](r.store, r.folder+"/"+pack.BLAKE3).Put(ctx, record)
	}
	if err == nil {
		r.index.add(record)
		r.mu.Lock()
		r.unsaved, r.packs, r.used[pack] = slices.Clone(r.unsaved[len(rows):]), append(r.packs, pack), true
		for _, row := range rows {
			if r.known[row.Key].Reply == row.Reply {
				r.known[row.Key] = knownReply{pack: pack, shelved: true}
			}
		}
		r.mu.Unlock()
	}
	return err
}

// prefer records that the stored result was made from these replies.
// Another worker may have processed the same shard and got different replies, and later runs must find these first.
func (r *replies) prefer(ctx context.Context) error {
	record := r.preference()
	var packs []artifact.Blob
	if earlier, err := record.Get(ctx); store.UnlessCorrupt(err) != nil {
		return err
	} else if earlier != nil {
		packs = *earlier
	}
	for _, pack := range r.packs {
		if r.used[pack] && !slices.Contains(packs, pack) {
			packs = append(packs, pack)
		}
	}
	r.index.prefer(packs)
	return record.Put(ctx, packs)
}
