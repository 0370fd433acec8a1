package student

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	"nuruk/schemas/run"
)

const (
	folds = 5
	// enoughHeldOut ends the cross-validation early, since more labels would change no figure that is shown.
	enoughHeldOut = 8000
	// leastEvidence is how many standard errors a rank correlation must lie above zero.
	leastEvidence = 3
	// leastGain is the rise in rank correlation, from half the labels to all, at which doubling them again is worth it.
	leastGain = 0.01
)

// ErrNoBetterThanChance means that a student has not learned its judge's scores.
var ErrNoBetterThanChance = errors.New("the student is no better than chance")

// A Validation compares the judge with students that had not seen the labels. It holds for any threshold.
type Validation struct {
	Labels  int              `json:"labels"`
	HeldOut []Pair           `json:"held_out"`
	Curve   []run.CurvePoint `json:"curve"`
}

// A Pair is the two scores of a held-out text.
type Pair struct {
	Judge      float64 `json:"judge"`
	Student    float64 `json:"student"`
	Characters int     `json:"characters"`
}

// validate holds out each fifth of the labels in turn. It trains on a quarter, a half and all of the others.
func validate(ctx context.Context, labelled, unlabelled []example) (Validation, error) {
	v := Validation{Labels: len(labelled)}
	if !slices.ContainsFunc(labelled, func(e example) bool { return e.score != labelled[0].score }) || len(labelled) < 4*folds {
		return v, fmt.Errorf("%w, since the judge's %d readable scores are too few, or all the same",
			ErrNoBetterThanChance, len(labelled))
	}
	divisors := []int{4, 2, 1}
	estimates := make([][]float64, len(divisors))
	var labels []float64
	for fold := 0; fold < folds && len(labels) < enoughHeldOut; fold++ {
		from, to := fold*len(labelled)/folds, (fold+1)*len(labelled)/folds
		held, others := labelled[from:to], slices.Concat(labelled[to:], labelled[:from])
		var model *Model
		for i, divisor := range divisors {
			if err := ctx.Err(); err != nil {
				return v, err
			}
			model = fit(others[:len(others)/divisor])
			scorer := model.NewScorer()
			for _, e := range held {
				estimates[i] = append(estimates[i], float64(scorer.estimate(e.excerpt)))
			}
		}
		model.calibrate(others, unlabelled)
		for _, e := range held {
			estimate := estimates[len(divisors)-1][len(labels)]
			v.HeldOut = append(v.HeldOut, Pair{e.score, model.levelOf(float32(estimate)), e.characters})
			labels = append(labels, e.score)
		}
	}
	for i, divisor := range divisors {
		v.Curve = append(v.Curve, run.CurvePoint{
			Labels:          len(labelled) * (folds - 1) / folds / divisor,
			RankCorrelation: spearman(labels, estimates[i]),
		})
	}
	if found := v.correlation(); found*math.Sqrt(float64(len(labels)-1)) < leastEvidence {
		return v, fmt.Errorf("%w: its rank correlation with the judge is %.2f on %d held-out labels",
			ErrNoBetterThanChance, found, len(labels))
	}
	return v, nil
}

func (v Validation) correlation() float64 { return v.Curve[len(v.Curve)-1].RankCorrelation }

// Report returns the figures for the documents that a rubric keeps.
func (v Validation) Report(rubric run.Rubric) run.Student {
	r := run.Student{Labels: v.Labels, HeldOut: len(v.HeldOut), RankCorrelation: v.correlation(), Min: rubric.Min, Curve: v.Curve}
	r.MoreLabelsHelp = v.correlation()-v.Curve[len(v.Curve)-2].RankCorrelation >= leastGain
	if rubric.Keep > 0 {
		r.Min = v.lowestOfBest(rubric.Keep)
	}
	var byJudge, byStudent, byBoth float64
	for _, pair := range v.HeldOut {
		if pair.Judge >= r.Min {
			byJudge++
		}
		if pair.Student >= r.Min {
			byStudent++
		}
		if min(pair.Judge, pair.Student) >= r.Min {
			byBoth++
		}
	}
	r.Precision, r.Recall = byBoth/max(byStudent, 1), byBoth/max(byJudge, 1)
	r.Accuracy = 1 - (byJudge+byStudent-2*byBoth)/float64(len(v.HeldOut))
	return r
}

// lowestOfBest returns the judge's score that, as a threshold, comes nearest to keeping a share of the text.
// It is never the lowest score, which would keep everything.
func (v Validation) lowestOfBest(share float64) (best float64) {
	characters := map[float64]float64{}
	var total float64
	for _, pair := range v.HeldOut {
		characters[pair.Judge] += float64(pair.Characters)
		total += float64(pair.Characters)
	}
	kept, distance := 0.0, math.Inf(1)
	for _, score := range slices.Backward(slices.Sorted(maps.Keys(characters))[1:]) {
		kept += characters[score] / total
		if math.Abs(kept-share) < distance {
			best, distance = score, math.Abs(kept-share)
		}
	}
	return best
}

// spearman returns the rank correlation, which is zero if either list has only one value.
func spearman(a, b []float64) float64 {
	x, y := centredRanks(a), centredRanks(b)
	var xy, xx, yy float64
	for i := range x {
		xy, xx, yy = xy+x[i]*y[i], xx+x[i]*x[i], yy+y[i]*y[i]
	}
	if xx == 0 || yy == 0 {
		return 0
	}
	return xy / math.Sqrt(xx*yy)
}

// centredRanks gives equal values the mean of their ranks.
func centredRanks(values []float64) []float64 {
	ordered, ranks := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, value := range values {
		below, _ := slices.BinarySearch(ordered, value)
		through := sort.Search(len(ordered), func(n int) bool { return ordered[n] > value })
		ranks[i] = float64(below+through-len(values)) / 2
	}
	return ranks
}
