package student_test

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/pipeline/student"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/run"
)

type review struct {
	Text  string
	Label float64
}

// reviews returns real ones with their public labels, in the order in which a sample takes them.
func reviews(t *testing.T) []review {
	all, err := testbed.ReadRows[review](testbed.Shared(t, "corpus", "labelled-nsmc.jsonl.gz"))
	require.NoError(t, err)
	slices.SortStableFunc(all, func(a, b review) int { return cmp.Compare(student.Draw(a.Text), student.Draw(b.Text)) })
	return all
}

func examplesOf(labelled, others []review) (e student.Examples) {
	for _, r := range labelled {
		e.Add(r.Text, r.Label)
	}
	for _, r := range others {
		e.AddUnlabelled(r.Text)
	}
	return e
}

func TestTheSameExamplesGiveTheSameModelInAnyOrder(t *testing.T) {
	all := reviews(t)[:1000]
	first, _, err := student.Learn(t.Context(), examplesOf(all[:500], all[500:]))
	require.NoError(t, err)
	slices.Reverse(all)
	second, _, err := student.Learn(t.Context(), examplesOf(append(all[500:], all[600]), all[:500]))
	require.NoError(t, err)
	require.True(t, bytes.Equal(first.Encode(), second.Encode()))

	decoded, err := student.Decode(first.Encode())
	require.NoError(t, err)
	require.True(t, bytes.Equal(first.Encode(), decoded.Encode()))
	_, err = student.Decode([]byte("nuruk student 2\n"))
	require.ErrorContains(t, err, "upgrade")
}

func TestARareClassKeepsItsShareAndIsReportedTruly(t *testing.T) {
	var all []review
	for i, r := range reviews(t) {
		if r.Label == 0 || i%10 == 0 {
			all = append(all, r)
		}
	}
	labelled, others := all[:4000], all[4000:]
	model, validation, err := student.Learn(t.Context(), examplesOf(labelled, others[:3000]))
	require.NoError(t, err)
	var byJudge, byStudent, byBoth float64
	scorer := model.NewScorer()
	for _, r := range others {
		score, _ := scorer.Score(r.Text)
		byJudge, byStudent, byBoth = byJudge+r.Label, byStudent+score, byBoth+score*r.Label
	}
	require.InEpsilon(t, byJudge, byStudent, 0.15)
	report := validation.Report(run.Rubric{Min: 1})
	require.InDelta(t, byBoth/byStudent, report.Precision, 0.1)
	require.InDelta(t, byBoth/byJudge, report.Recall, 0.1)
	require.Greater(t, report.Accuracy-report.Precision, 0.25, "accuracy alone would mislead")
	require.Equal(t, report, validation.Report(run.Rubric{Keep: 0.1}))
}

func TestLabelsThatSayNothingOfTheTextAreRefused(t *testing.T) {
	all, random := reviews(t)[:600], rand.New(rand.NewPCG(1, 1))
	for _, label := range []func() float64{func() float64 { return 3 }, func() float64 { return float64(random.IntN(6)) }} {
		for i := range all {
			all[i].Label = label()
		}
		_, _, err := student.Learn(t.Context(), examplesOf(all[:500], all[500:]))
		require.ErrorIs(t, err, student.ErrNoBetterThanChance)
	}
}
