package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nuruk/infra/human"
	"nuruk/schemas/run"
)

// Describe returns what a stage found out, in sentences.
func Describe(found run.Findings) (sentences []string) {
	for _, value := range slices.Sorted(maps.Keys(found.Cuts)) {
		sentence := fmt.Sprintf("The share that is kept ends at a score of %g", found.Cuts[value])
		if value != "" {
			sentence += " for " + value
		}
		sentences = append(sentences, sentence+".")
	}
	sentences = append(sentences, DescribeStudent(found.Student)...)
	if o := found.Openings; o != nil && o.Documents > 0 {
		var openings []string
		for _, opening := range o.Commonest {
			openings = append(openings, fmt.Sprintf("%q (%s)", opening.Text, human.Percent(opening.Share)))
		}
		sentences = append(sentences, fmt.Sprintf("The commonest openings among %s rewritten documents are %s.",
			human.Number(o.Documents), strings.Join(openings, ", ")))
	}
	return sentences
}

// DescribeStudent says how far a student can be trusted. It may be nil.
func DescribeStudent(s *run.Student) []string {
	if s == nil {
		return nil
	}
	var curve []string
	for _, point := range s.Curve {
		curve = append(curve, fmt.Sprintf("%.2f with %s labels", point.RankCorrelation, human.Number(point.Labels)))
	}
	advice := "so more labels would help little"
	if s.MoreLabelsHelp {
		advice = "so more labels would help"
	}
	return []string{
		fmt.Sprintf("A student learned from %s labels, and scored %s documents.",
			human.Number(s.Labels), human.Number(s.Estimated.Documents)),
		fmt.Sprintf("It kept %s of its documents, and the judge %s of its own.",
			human.Percent(s.Estimated.Share()), human.Percent(s.Judged.Share())),
		fmt.Sprintf("On %s held-out labels, for scores of %g and up, its precision is %s, its recall %s and its accuracy %s.",
			human.Number(s.HeldOut), s.Min, human.Percent(s.Precision), human.Percent(s.Recall), human.Percent(s.Accuracy)),
		fmt.Sprintf("Its rank correlation with the judge is %s, %s.", strings.Join(curve, ", "), advice),
	}
}
