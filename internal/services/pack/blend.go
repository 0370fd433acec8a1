package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

// judge says why a packed corpus fails its run, if it does.
func judge(corpus run.Corpus, packed run.Packed) error {
	if unreadable := packed.Dropped[shard.Unreadable]; float64(unreadable) > corpus.MaxUnreadable*float64(packed.Read) {
		return fmt.Errorf("%d of %d records are unreadable, more than max_unreadable (%g) allows", unreadable, packed.Read, corpus.MaxUnreadable)
	}
	if packed.Stopped != "" && !corpus.Optional {
		return stopError(packed.Stopped)
	}
	if packed.Kept == 0 && !corpus.Optional {
		return fmt.Errorf("none of its %d documents was kept; mend the cause, or set optional: true", packed.Read)
	}
	return nil
}

// firstDrop gives an example for an error message, an unreadable record if there is one.
func (s *Service) firstDrop(ctx context.Context, packed run.Packed) string {
	listing, _ := s.Store.GetListing(ctx, packed.Listing)
	for _, blob := range listing.Drops() {
		drops, _ := store.GetRows[shard.Drop](ctx, s.Store, blob)
		for _, drop := range drops {
			if drop.Reason == shard.Unreadable || packed.Dropped[shard.Unreadable] == 0 {
				return fmt.Sprintf(" (the first is %s: %s)", drop.Ref, cmp.Or(drop.Detail, drop.Reason))
			}
		}
	}
	return ""
}

// Blend shares training among the corpora that have tokens, by weight or else by size.
func Blend(spec *run.Spec, corpora map[string]run.Packed) ([]run.Part, error) {
	var parts []run.Part
	var total float64
	for _, corpus := range spec.Corpora {
		packed := corpora[corpus.Name]
		if tokens := packed.Tokens - packed.ValidationTokens; tokens > 0 {
			weight := cmp.Or(corpus.Weight, float64(tokens))
			parts = append(parts, run.Part{Corpus: corpus.Name, Share: weight, Tokens: tokens, Content: packed.Content, Listing: packed.Listing})
			total += weight
		}
	}
	if len(parts) == 0 {
		return nil, errors.New("every corpus is empty, so there is no dataset")
	}
	for i := range parts {
		part := &parts[i]
		part.Share /= total
		if spec.Train != nil {
			part.Repeats = part.Share * float64(spec.Train.Training.Tokens()) / float64(part.Tokens)
		}
	}
	return parts, nil
}
