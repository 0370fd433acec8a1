package student

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"nuruk/pipeline/prose"
)

const (
	// ridge is the penalty on the weights. The feature vectors have a length of one.
	ridge  = 1
	epochs = 6
)

// Examples are the texts that a student learns from. The order in which they are added makes no difference.
type Examples struct{ labelled, unlabelled []example }

type example struct {
	draw       uint64
	excerpt    string
	characters int
	score      float64
}

func exampleOf(text string, score float64) example {
	return example{Draw(text), prose.Excerpt(text, prose.ExcerptSize), utf8.RuneCountInString(text), score}
}

// Add adds a text that the judge has scored.
func (e *Examples) Add(text string, score float64) {
	e.labelled = append(e.labelled, exampleOf(text, score))
}

// AddUnlabelled adds a text like those that the student is to score. Such texts calibrate it.
func (e *Examples) AddUnlabelled(text string) {
	e.unlabelled = append(e.unlabelled, exampleOf(text, 0))
}

// AllLabelled reports whether there is no text to calibrate with, and so none for a student to score.
func (e *Examples) AllLabelled() bool { return len(e.unlabelled) == 0 }

// distinct shuffles examples by their draws, and leaves out copies, which would be on both sides of a validation.
func distinct(examples []example) []example {
	slices.SortFunc(examples, func(a, b example) int { return cmp.Or(cmp.Compare(a.draw, b.draw), cmp.Compare(a.score, b.score)) })
	return slices.CompactFunc(examples, func(a, b example) bool { return a.draw == b.draw })
}

// Learn validates a student, and then trains it on all the labels. The same examples give the same model.
func Learn(ctx context.Context, e Examples) (*Model, Validation, error) {
	labelled, unlabelled := distinct(e.labelled), distinct(e.unlabelled)
	validation, err := validate(ctx, labelled, unlabelled)
	if err != nil {
		return nil, validation, err
	}
	model := fit(labelled)
	model.calibrate(labelled, unlabelled)
	return model, validation, nil
}

// fit solves the regression by coordinate descent on its dual, which needs no learning rate.
func fit(examples []example) *Model {
	m, h := &Model{features: new([featureCount]feature)}, new(hasher)
	frequencies := make([]int32, featureCount)
	var total float64
	for _, e := range examples {
		total += e.score
		for _, i := range h.features(e.excerpt) {
			frequencies[i]++
		}
	}
	m.mean = float32(total / float64(len(examples)))
	squares := make([]float32, len(examples)+1) // by frequency
	for frequency := range squares {
		inverse := 1 + math.Log(float64(1+len(examples))/float64(1+frequency))
		squares[frequency] = float32(inverse * inverse)
	}
	for i, frequency := range frequencies {
		m.features[i].Square = squares[frequency]
	}

	duals, random := make([]float32, len(examples)), rand.New(rand.NewPCG(1, 1))
	for range epochs {
		for _, n := range random.Perm(len(examples)) {
			features := h.features(examples[n].excerpt)
			estimate, length := m.estimate(features)
			change := (float32(examples[n].score) - estimate - ridge*duals[n]) / (1 + ridge)
			duals[n] += change
			for _, i := range features {
				// The conversion keeps a processor from fusing the two operations, which would round otherwise.
				m.features[i].Weight += float32(change / length * m.features[i].Square)
			}
		}
	}
	return m
}

// calibrate gives each score the share of the unlabelled texts that it has of the labelled ones.
// The labelled texts themselves would mislead, since the model has learned them by heart.
func (m *Model) calibrate(labelled, unlabelled []example) {
	scorer := m.NewScorer()
	estimates, scores := make([]float32, len(unlabelled)), make([]float64, len(labelled))
	for i, e := range unlabelled {
		estimates[i] = scorer.estimate(e.excerpt)
	}
	for i, e := range labelled {
		scores[i] = e.score
	}
	slices.Sort(estimates)
	slices.Sort(scores)
	for below, score := range scores {
		if below == 0 || score != scores[below-1] {
			m.levels = append(m.levels, level{score, estimates[below*len(estimates)/len(scores)]})
		}
	}
}
