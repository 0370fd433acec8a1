package pack

import (
	"cmp"
	"errors"

	"nuruk/internal/schemas/run"
)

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
