package llm

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/artifact"
	"nuruk/internal/schemas/event"
	"nuruk/internal/schemas/run"
)

// preferred names the list of packs that a shard's counted results came from.
const preferred = "preferred"

// replies is what models have said about one source shard at one stage. There
// are too many for an object each, so they are stored in packs:
//
//	replies/STAGE/text/TEXT/PACK        a pack that was written for the shard with those texts
//	replies/STAGE/text/TEXT/preferred   packs to read first, wherever they were written
//	replies/STAGE/landmark/MARK/CUT.TEXT  that shard has the landmark
type replies struct {
	store  *store.Store
	root   string
	origin event.Origin
	asking singleflight.Group

	mu      sync.Mutex
	known   map[artifact.Key]knownReply
	packs   []artifact.Blob // in the order that they were read or written
	used    map[artifact.Blob]bool
	unsaved []storedReply
}

type storedReply struct {
	Key artifact.Key `json:"key"`
	Reply
}

type knownReply struct {
	Reply
	pack artifact.Blob // zero until it is saved
	// shelved says that it is only in its pack. Few new replies are wanted twice,
	// and keeping them all would hold each translation in memory twice.
	shelved bool
}

func replyKey(model string, request Request) artifact.Key {
	return artifact.KeyOf("reply", model, request)
}

func newReplies(s *store.Store, origin event.Origin, stage run.Stage) *replies {
	return &replies{store: s, root: "replies/" + string(stage), origin: origin, known: map[artifact.Key]knownReply{}, used: map[artifact.Blob]bool{}}
}

func (r *replies) folder(text string) string { return r.root + "/text/" + path.Base(text) }

func (r *replies) preference(text string) store.Record[[]artifact.Blob] {
	return store.At[[]artifact.Blob](r.store, r.folder(text)+"/"+preferred)
}

// load reads the shard's own packs, and those of shards that once held any of its documents.
func (r *replies) load(ctx context.Context) error {
	texts, err := r.relatives(ctx)
	for i := 0; i < len(texts) && err == nil; i++ {
		err = r.loadFolder(ctx, texts[i])
	}
	return err
}

// relatives also files the shard under its landmarks.
func (r *replies) relatives(ctx context.Context) ([]string, error) {
	cut, own := path.Base(string(r.origin.Cut)), path.Base(string(r.origin.Text))
	texts := []string{own}
	for _, landmark := range r.origin.Landmarks {
		folder := r.root + "/" + string(landmark)
		names, err := r.store.Records(ctx, folder)
		if err == nil && !slices.Contains(names, cut+"."+own) {
			err = store.At[bool](r.store, folder+"/"+cut+"."+own).Put(ctx, true)
		}
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if otherCut, text, _ := strings.Cut(name, "."); otherCut != cut && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts, nil
}

// loadFolder passes over what is damaged: those replies are asked for again.
func (r *replies) loadFolder(ctx context.Context, text string) error {
	names, err := r.store.Records(ctx, r.folder(text))
	if err != nil || len(names) == 0 {
		return err
	}
	first, err := r.preference(text).Get(ctx)
	if first != nil {
		for i := 0; i < len(*first) && store.UnlessCorrupt(err) == nil; i++ {
			err = r.loadPack(ctx, (*first)[i])
		}
	}
	for i := 0; i < len(names) && store.UnlessCorrupt(err) == nil; i++ {
		if names[i] == preferred || slices.ContainsFunc(r.packs, func(pack artifact.Blob) bool { return pack.BLAKE3 == names[i] }) {
			continue
		}
		var pack *artifact.Blob
		if pack, err = store.At[artifact.Blob](r.store, r.folder(text)+"/"+names[i]).Get(ctx); pack != nil {
			err = r.loadPack(ctx, *pack)
		}
	}
	return store.UnlessCorrupt(err)
}

func (r *replies) loadPack(ctx context.Context, pack artifact.Blob) error {
	if slices.Contains(r.packs, pack) {
		return nil
	}
	rows, err := store.GetRows[storedReply](ctx, r.store, pack)
	for _, row := range rows {
		if _, have := r.known[row.Key]; !have {
			r.known[row.Key] = knownReply{Reply: row.Reply, pack: pack}
		}
	}
	r.packs = append(r.packs, pack)
	return err
}

// recall returns a known reply, or else calls ask, once for all who want it at the time.
func (r *replies) recall(ctx context.Context, key artifact.Key, ask func() (Reply, error)) (Reply, error) {
	reply, err, _ := r.asking.Do(string(key), func() (any, error) {
		r.mu.Lock()
		known, ok := r.known[key]
		r.used[known.pack] = true
		r.mu.Unlock()
		if known.shelved {
			return r.unshelve(ctx, known.pack, key)
		} else if ok {
			return known.Reply, nil
		}
		return ask()
	})
	return reply.(Reply), err
}

// unshelve brings a whole pack back, so that none is read again for each of its replies.
func (r *replies) unshelve(ctx context.Context, pack artifact.Blob, key artifact.Key) (Reply, error) {
	_, err, _ := r.asking.Do(pack.BLAKE3, func() (any, error) {
		rows, err := store.GetRows[storedReply](ctx, r.store, pack)
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, row := range rows {
			r.known[row.Key] = knownReply{Reply: row.Reply, pack: pack}
		}
		return nil, err
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known[key].Reply, err
}

func (r *replies) add(key artifact.Key, reply Reply) {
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
	pack, err := store.PutRows(ctx, r.store, rows)
	if err == nil {
		err = store.At[artifact.Blob](r.store, r.folder(string(r.origin.Text))+"/"+pack.BLAKE3).Put(ctx, pack)
	}
	if err == nil {
		r.mu.Lock()
		r.unsaved, r.packs, r.used[pack] = slices.Clone(r.unsaved[len(rows):]), append(r.packs, pack), true
		for _, row := range rows {
			r.known[row.Key] = knownReply{pack: pack, shelved: true}
		}
		r.mu.Unlock()
	}
	return err
}

// prefer is for the worker whose result counts. Another may have held the shard
// too and got other replies, and later runs must find these first.
func (r *replies) prefer(ctx context.Context) error {
	record := r.preference(string(r.origin.Text))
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
	return record.Put(ctx, packs)
}
