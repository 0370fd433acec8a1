package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nuruk/infra/history"
	"nuruk/infra/human"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/run"
)

// nearlyNone is the share of a corpus below which a rubric is probably the wrong one.
const nearlyNone = 0.1

// A Distribution is the scores that one rubric gave in one corpus.
type Distribution struct {
	Corpus string `json:"corpus"`
	// Stage is given where a corpus has several that score.
	Stage     run.StageName `json:"stage,omitzero"`
	Rubric    string        `json:"rubric"`
	Min       int           `json:"min"`
	Documents int64         `json:"documents"`
	Unscored  int64         `json:"unscored"`
	Scores    []Level       `json:"scores"`
	Warning   string        `json:"warning,omitzero"`
}

// A Level is a score, and what it would keep as the threshold.
type Level struct {
	Score     int     `json:"score"`
	Documents int64   `json:"documents"`
	Kept      int64   `json:"kept"`
	Share     float64 `json:"kept_share"`
	TextShare float64 `json:"kept_text_share"`
}

// Title names the corpus, and the stage if it has several that score.
func (d Distribution) Title() string { return strings.TrimSpace(d.Corpus + " " + string(d.Stage)) }

// Tallest returns the most documents that have one score.
func (d Distribution) Tallest() (most int64) {
	for _, l := range d.Scores {
		most = max(most, l.Documents)
	}
	return most
}

// A scoreCount is the documents to which a rubric gave one score, or none.
type scoreCount struct {
	Corpus     string        `json:"corpus"`
	Stage      run.StageName `json:"stage"`
	Rubric     string        `json:"rubric"`
	Score      *int32        `json:"score"`
	Documents  int64         `json:"documents"`
	Characters int64         `json:"total_characters"`
}

// Distributions returns those of a run's corpora, whichever runs built them.
func Distributions(ctx context.Context, h *history.History, results *runstore.Results) (all []Distribution, err error) {
	counts := map[string][]scoreCount{} // by run
	for _, corpus := range results.Spec.Corpora {
		scoring := slices.DeleteFunc(slices.Clone(corpus.Stages), func(s run.Stage) bool { return s.Threshold == nil })
		if len(scoring) == 0 {
			continue
		}
		builder := results.Builder(corpus.Name)
		if _, have := counts[builder.Run]; !have {
			if counts[builder.Run], err = Rows[scoreCount](ctx, h, "score-counts", builder.Run); err != nil {
				return nil, err
			}
		}
		for _, stage := range scoring {
			others := func(row scoreCount) bool { return row.Corpus != builder.Corpus || row.Stage != stage.Name }
			for _, d := range distributions(corpus.Name, stage.Threshold.Rubrics, slices.DeleteFunc(slices.Clone(counts[builder.Run]), others)) {
				if len(scoring) > 1 {
					d.Stage = stage.Name
				}
				all = append(all, d)
			}
		}
	}
	return all, nil
}

func distributions(corpus string, rubrics map[string]run.Rubric, rows []scoreCount) (all []Distribution) {
	for _, value := range slices.Sorted(maps.Keys(rubrics)) {
		rubric := rubrics[value]
		if slices.ContainsFunc(all, func(d Distribution) bool { return d.Rubric == rubric.Name }) {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(rows), func(row scoreCount) bool { return row.Rubric != rubric.Name })
		if len(own) > 0 {
			all = append(all, distribute(corpus, rubric, own))
		}
	}
	return all
}

func distribute(corpus string, rubric run.Rubric, rows []scoreCount) Distribution {
	d := Distribution{Corpus: corpus, Rubric: rubric.Name, Min: rubric.Min}
	var characters int64
	for _, row := range rows {
		d.Documents, characters = d.Documents+row.Documents, characters+row.Characters
		if row.Score == nil {
			d.Unscored = row.Documents
		}
	}
	for score := range rubric.Highest() + 1 {
		l := Level{Score: score}
		var keptCharacters int64 // a sum of shares would depend on the order of the rows
		for _, row := range rows {
			if row.Score != nil && int(*row.Score) >= score {
				l.Kept += row.Documents
				keptCharacters += row.Characters
			}
			if row.Score != nil && int(*row.Score) == score {
				l.Documents = row.Documents
			}
		}
		l.Share = float64(l.Kept) / float64(d.Documents)
		l.TextShare = float64(keptCharacters) / float64(max(characters, 1))
		d.Scores = append(d.Scores, l)
	}
	switch kept := d.Scores[d.Min].Share; {
	case 2*d.Unscored > d.Documents:
		d.Warning = "most replies had no readable score; nuruk sample --reason unscored shows some"
	case kept < nearlyNone && rubric.Name == "edu":
		d.Warning = fmt.Sprintf("min %d keeps only %s; news scores low on edu however well it is written, and has a rubric of its own",
			d.Min, human.Percent(kept))
	case kept < nearlyNone:
		d.Warning = fmt.Sprintf("min %d keeps only %s; the rubric may not suit this corpus", d.Min, human.Percent(kept))
	}
	return d
}
