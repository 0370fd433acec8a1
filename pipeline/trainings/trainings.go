// Package trainings matches a run with the trainings that have begun, so that none starts again by accident.
//
// [Keep] gives a run the dataset of one whose recipe and sources are the same, before anything is built.
// [Identify] finds one whose ids are the same, afterwards.
package trainings

import (
	"context"
	"maps"
	"slices"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// A begun is a run that has begun, continued or reused a training.
type begun struct {
	*runstore.Run
	run.Begun
}

// all returns the runs that have begun a training, newest first. Runs with damaged records are left out.
func all(ctx context.Context, s *store.Store) (found []begun, err error) {
	runs, _, err := runstore.All(ctx, s)
	if err != nil {
		return nil, err
	}
	firstFinished := map[artifact.Key]*run.Train{}
	for _, r := range slices.Backward(runs) {
		training, err := r.Begun(ctx)
		if store.UnlessCorrupt(err) != nil {
			return nil, err
		} else if training == nil {
			continue
		}
		// In format 1, a run with other overrides was handed the model of an earlier one.
		if first := firstFinished[training.Key]; first != nil && !maps.Equal(first.DecisiveOverrides(), r.Train.DecisiveOverrides()) {
			continue
		}
		if r.Train.Training.NeMo {
			model, err := r.Model().Get(ctx)
			if store.UnlessCorrupt(err) != nil {
				return nil, err
			} else if model != nil {
				firstFinished[training.Key] = r.Train
			}
		}
		found = append(found, begun{r, *training})
	}
	slices.Reverse(found)
	return found, nil
}

// Identify returns the training of a spec on a blend, and whether it has begun.
// The same ids in other pieces, as after files are joined or split, make the same training.
func Identify(
	ctx context.Context, s *store.Store, spec *run.Spec, blend []run.Part,
) (training run.Begun, hasBegun bool, err error) {
	if spec.Kept != nil {
		return spec.Kept.Training, true, nil
	}
	earlier, err := all(ctx, s)
	if err != nil {
		return training, false, err
	}
	for _, b := range earlier {
		if keys.Training(b.Spec, nil) != keys.Training(spec, nil) {
			continue
		}
		same, err := sameData(ctx, s, b.Begun.Blend, blend)
		if same || store.UnlessCorrupt(err) != nil {
			return b.Begun, same, err
		}
	}
	return run.Begun{Key: keys.Training(spec, blend), Blend: blend}, false, nil
}

// sameData reads the ids only if the shares and the counts of tokens are equal, and the pieces are not.
func sameData(ctx context.Context, s *store.Store, was, is []run.Part) (bool, error) {
	alike := func(a, b run.Part) bool { return a.Tokens == b.Tokens && float32(a.Share) == float32(b.Share) }
	if !slices.EqualFunc(was, is, alike) {
		return false, nil
	}
	for i := range was {
		if was[i].Content == is[i].Content {
			continue
		}
		old, err := hashIDs(ctx, s, was[i])
		if err != nil {
			return false, err
		}
		if now, err := hashIDs(ctx, s, is[i]); now != old || err != nil {
			return false, err
		}
	}
	return true, nil
}

// An idsHash stands for a corpus's ids, however they are cut into pieces.
type idsHash string

func (idsHash) Blobs() []artifact.Blob { return nil }

func hashIDs(ctx context.Context, s *store.Store, part run.Part) (idsHash, error) {
	hash, _, err := store.Once(ctx, s, artifact.KeyOf("joined-ids/1", part.Content), func() (idsHash, error) {
		listing, err := artifacts.GetListing(ctx, s, part.Listing)
		if err != nil {
			return "", err
		}
		namer := artifact.NewNamer()
		for _, piece := range slices.Concat(listing.Pieces()) {
			if err := s.Copy(ctx, namer, piece.Bin); err != nil {
				return "", err
			}
		}
		return idsHash(namer.Blob().BLAKE3), nil
	})
	return hash, err
}
