package gc

import (
	"context"
	"slices"
	"strings"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/schemas/artifact"
)

// references lists what a record refers to.
// References are recognized by their JSON shape,
// so that a new kind of record is safe without this package knowing of it.
type references struct {
	blobs    []string
	listings []artifact.Blob // blobs that refer to others
	names    []string        // of shards' texts, and of claimed manifests
}

func (r *references) find(field string, value any) {
	switch value := value.(type) {
	case string:
		if field == "manifest" || field == "text" && strings.HasPrefix(value, "text/") {
			r.names = append(r.names, value)
		}
	case []any:
		for _, item := range value {
			r.find(field, item)
		}
	case map[string]any:
		if hash, _ := value["blake3"].(string); hash != "" {
			r.blobs = append(r.blobs, hash)
			if field == "listing" {
				size, _ := value["size"].(float64)
				r.listings = append(r.listings, artifact.Blob{BLAKE3: hash, Size: int64(size)})
			}
		}
		for name, member := range value {
			r.find(name, member)
		}
	}
}

func (w *collector) read(ctx context.Context, o store.Object) (refs references, err error) {
	value, err := store.At[any](w.store, o.Record()).Get(ctx)
	if value != nil {
		refs.find("", *value)
	}
	return refs, err
}

// keep marks all that a record refers to. A damaged one refers to nothing that could be used.
func (w *collector) keep(ctx context.Context, o store.Object) error {
	refs, err := w.read(ctx, o)
	if store.UnlessCorrupt(err) != nil {
		return err
	}
	return w.mark(ctx, refs)
}

func (w *collector) mark(ctx context.Context, refs references) error {
	for _, blob := range refs.listings {
		if w.needs(blob.BLAKE3) {
			continue
		}
		listing, err := artifacts.GetListing(ctx, w.store, blob)
		if store.UnlessCorrupt(err) != nil {
			return err
		}
		for _, listed := range listing.Blobs() {
			refs.blobs = append(refs.blobs, listed.BLAKE3)
		}
	}
	w.need(slices.Concat(refs.blobs, refs.names)...)
	return nil
}

func (w *collector) need(names ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range names {
		w.needed[name] = true
	}
}

// needs reports whether all the names are marked.
func (w *collector) needs(names ...string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !slices.ContainsFunc(names, func(name string) bool { return !w.needed[name] })
}
