package run

import (
	"cmp"
	"errors"

	"nuruk/schemas/recipe"
)

// Blend shares training among the corpora that have tokens, by weight or else by size.
// Without a tokenizer, it lists the corpora that have text, and gives them no shares.
func (s *Spec) Blend(corpora map[string]Packed) ([]Part, error) {
	var parts []Part
	for i, corpus := range s.Corpora {
		packed := corpora[corpus.Name]
		tokens := packed.Tokens - packed.ValidationTokens
		if tokens == 0 && (!corpus.TextOnly || packed.Kept == 0) {
			continue
		}
		share := cmp.Or(corpus.Weight, float64(tokens))
		if corpus.TextOnly {
			share = 0
		} else if s.Kept != nil {
			share = s.Kept.Shares[i]
		}
		parts = append(parts,
			Part{Corpus: corpus.Name, Share: share, Tokens: tokens, Content: packed.Content, Listing: packed.Listing})
	}
	if len(parts) == 0 {
		return nil, errors.New("every corpus is empty, so there is no dataset")
	}
	if s.Kept == nil && !s.Corpora[0].TextOnly {
		if err := s.normalize(parts); err != nil {
			return nil, err
		}
	}
	for i, part := range parts {
		if s.Train != nil {
			parts[i].Repeats = part.Share * float64(s.Train.Training.Tokens()) / float64(part.Tokens)
		}
	}
	return parts, nil
}

// normalize turns weights into shares, of which the published corpora get no more than the recipe allows.
func (s *Spec) normalize(parts []Part) error {
	var total, published float64
	for _, part := range parts {
		total += part.Share
		if s.Corpus(part.Corpus).Published {
			published += part.Share
		}
	}
	most := cmp.Or(s.MaxPublishedShare, recipe.DefaultPublishedShare)
	bounded := published/total > most
	if bounded && published == total {
		return errors.New("the recipe's own corpora are empty, and max_published_share keeps published ones from being the whole blend")
	}
	for i, part := range parts {
		switch {
		case !bounded:
			parts[i].Share /= total
		case s.Corpus(part.Corpus).Published:
			parts[i].Share *= most / published
		default:
			parts[i].Share *= (1 - most) / (total - published)
		}
	}
	return nil
}
