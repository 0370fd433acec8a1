package llm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"nuruk/infra/store"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
)

// replies is what models have said about one source shard. There are too many
// for an object each, so they are stored in packs, filed under the shard's origin.
type replies struct {
	store   *store.Store
	folders []string
	asking  singleflight.Group

	mu      sync.Mutex
	known   map[artifact.Key]Reply
	unsaved []storedReply
}

type storedReply struct {
	Key artifact.Key `json:"key"`
	Reply
}

func loadReplies(ctx context.Context, s *store.Store, origin event.Origin) (*replies, error) {
	r := &replies{
		store:   s,
		folders: []string{"replies/" + string(origin.ByPlace), "replies/" + string(origin.ByText)},
		known:   map[artifact.Key]Reply{},
	}
	var filed [][]string
	packs := map[string]artifact.Blob{}
	for _, folder := range r.folders {
		names, err := s.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		for i, name := range names {
			names[i] = strings.TrimSuffix(name, ".json")
			if _, loaded := packs[names[i]]; !loaded {
				if packs[names[i]], err = r.load(ctx, folder+"/"+names[i]); err != nil {
					return nil, err
				}
			}
		}
		filed = append(filed, names)
	}
	// A pack found under one name is filed under the other too, so that it
	// outlasts a rename that follows an edit.
	for name, pack := range packs {
		for i, folder := range r.folders {
			if pack.Size > 0 && !slices.Contains(filed[i], name) {
				if err := r.file(ctx, folder, pack); err != nil {
					return nil, err
				}
			}
		}
	}
	return r, nil
}

// load passes over a pack that is damaged: its replies are asked for again.
func (r *replies) load(ctx context.Context, path string) (artifact.Blob, error) {
	var rows []storedReply
	pack, err := store.At[artifact.Blob](r.store, path).Get(ctx)
	if pack != nil {
		rows, err = store.GetRows[storedReply](ctx, r.store, *pack)
	}
	if len(rows) == 0 && (err == nil || errors.Is(err, store.ErrCorrupt)) {
		return artifact.Blob{}, nil
	} else if err != nil {
		return artifact.Blob{}, err
	}
	for _, row := range rows {
		if _, have := r.known[row.Key]; !have {
			r.known[row.Key] = row.Reply
		}
	}
	return *pack, nil
}

func (r *replies) file(ctx context.Context, folder string, pack artifact.Blob) error {
	return store.At[artifact.Blob](r.store, folder+"/"+pack.SHA256).Put(ctx, pack)
}

// before returns an Ask that calls ask only for what is not known.
func (r *replies) before(model string, ask Ask) Ask {
	return func(ctx context.Context, request Request) (Reply, error) {
		key := artifact.KeyOf("reply", model, request)
		reply, err, _ := r.asking.Do(string(key), func() (any, error) {
			r.mu.Lock()
			reply, known := r.known[key]
			r.mu.Unlock()
			if known {
				return reply, nil
			}
			reply, err := ask(ctx, request)
			if err == nil {
				r.mu.Lock()
				r.known[key], r.unsaved = reply, append(r.unsaved, storedReply{key, reply})
				r.mu.Unlock()
			}
			return reply, err
		})
		return reply.(Reply), err
	}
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
	for _, folder := range r.folders {
		if err == nil {
			err = r.file(ctx, folder, pack)
		}
	}
	if err == nil {
		r.mu.Lock()
		r.unsaved = r.unsaved[len(rows):]
		r.mu.Unlock()
	}
	return err
}
