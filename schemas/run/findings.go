package run

import "nuruk/schemas/artifact"

// Findings are what a stage found out about its whole corpus.
type Findings struct {
	// The lowest score that keep has kept, by the value that chooses the rubric. That of the usual rubric is "".
	Cuts     map[string]float64 `json:"cuts,omitzero"`
	Student  *Student           `json:"student,omitzero"`
	Openings *Openings          `json:"openings,omitzero"`
}

// A Student is a small model that has learned a judge's scores, and how well it agrees with the judge.
type Student struct {
	Model  artifact.Blob `json:"model"`
	Labels int           `json:"labels"`
	// How many labels were compared with a student that had not seen them.
	HeldOut int `json:"held_out"`
	// Spearman's, between the student and the judge.
	RankCorrelation float64 `json:"rank_correlation"`
	// The lowest score of the kept class.
	Min float64 `json:"min"`
	// Of the held-out documents that the student keeps, the share that the judge keeps.
	Precision float64 `json:"precision"`
	// Of the held-out documents that the judge keeps, the share that the student keeps.
	Recall   float64 `json:"recall"`
	Accuracy float64 `json:"accuracy"`
	// The documents that the judge scored, and those that the student scored.
	Judged    Tally `json:"judged"`
	Estimated Tally `json:"estimated"`
	// The rank correlation with fewer labels, and last with all that were not held out.
	Curve          []CurvePoint `json:"curve"`
	MoreLabelsHelp bool         `json:"more_labels_help"`
}

// A CurvePoint is one of a student's learning curve.
type CurvePoint struct {
	Labels          int     `json:"labels"`
	RankCorrelation float64 `json:"rank_correlation"`
}

// A Tally is how many of some documents were kept.
type Tally struct {
	Documents int64 `json:"documents"`
	Kept      int64 `json:"kept"`
}

// Plus returns the tally of two sets of documents together.
func (t Tally) Plus(other Tally) Tally {
	return Tally{t.Documents + other.Documents, t.Kept + other.Kept}
}

// Share returns the share that was kept.
func (t Tally) Share() float64 { return float64(t.Kept) / float64(max(t.Documents, 1)) }

// Tallies divides a shard's documents by who scored them, at a stage that has a student.
type Tallies struct {
	Judged    Tally `json:"judged"`
	Estimated Tally `json:"estimated"`
}

// Openings says how alike some rewritten documents begin.
type Openings struct {
	Documents int       `json:"documents"`
	Commonest []Opening `json:"commonest"`
}

// An Opening is the first words of some documents.
type Opening struct {
	Text  string  `json:"text"`
	Share float64 `json:"share"`
}
