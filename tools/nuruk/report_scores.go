package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"nuruk/internal/infra/export"
	"nuruk/internal/infra/report"
	"nuruk/internal/schemas/recipe"
	"nuruk/internal/schemas/run"
)

type scoresCmd oneRunReport

// nearlyNone is the share of a corpus below which a rubric is probably the wrong one.
const nearlyNone = 0.1

// A distribution is the scores that one rubric gave in one corpus.
type distribution struct {
	Corpus    string  `json:"corpus"`
	Rubric    string  `json:"rubric"`
	Min       int     `json:"min"`
	Documents int64   `json:"documents"`
	Unscored  int64   `json:"unscored"`
	Scores    []level `json:"scores"`
	Warning   string  `json:"warning,omitzero"`
}

// A level is a score, and what it would keep as the threshold.
type level struct {
	Score     int     `json:"score"`
	Documents int64   `json:"documents"`
	Kept      int64   `json:"kept"`
	Share     float64 `json:"kept_share"`
	TextShare float64 `json:"kept_text_share"`
}

func (c *scoresCmd) Run(ctx context.Context, con *console) error {
	a, r, results, err := openRun(ctx, con.log, c.ID)
	if err != nil {
		return err
	}
	defer a.close()
	if err := a.readyHistory(ctx, con.log); err != nil {
		return err
	}
	var all []distribution
	for _, corpus := range r.Corpora {
		if corpus.Score == nil {
			continue
		}
		builder := results.Builder(corpus.Name)
		rows, err := report.Scores(ctx, a.history, builder.Run, builder.Corpus)
		if err != nil {
			return err
		}
		all = append(all, distributions(corpus, rows)...)
	}
	if c.JSON {
		return export.JSON(con.out, all)
	}
	if c.CSV {
		rows := [][]string{{"corpus", "rubric", "score", "documents", "kept", "kept_share", "kept_text_share"}}
		for _, d := range all {
			for _, l := range d.Scores {
				rows = append(rows, []string{d.Corpus, d.Rubric, fmt.Sprint(l.Score), fmt.Sprint(l.Documents), fmt.Sprint(l.Kept), fmt.Sprint(l.Share), fmt.Sprint(l.TextShare)})
			}
		}
		return c.rows(con.out, rows)
	}
	if len(all) == 0 {
		fmt.Fprintf(con.out, "Run %s has no scores.\n", r.ID)
	}
	for _, d := range all {
		d.print(con.out)
	}
	return nil
}

func distributions(corpus run.Corpus, rows []report.ScoreCount) (all []distribution) {
	rubrics := corpus.Score.Rubrics()
	for _, value := range slices.Sorted(maps.Keys(rubrics)) {
		rubric := rubrics[value]
		if slices.ContainsFunc(all, func(d distribution) bool { return d.Rubric == rubric.Name }) {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(rows), func(row report.ScoreCount) bool { return row.Rubric != rubric.Name })
		if len(own) > 0 {
			all = append(all, distribute(corpus.Name, rubric, own))
		}
	}
	return all
}

func distribute(corpus string, rubric run.Rubric, rows []report.ScoreCount) distribution {
	d := distribution{Corpus: corpus, Rubric: rubric.Name, Min: rubric.Min}
	var characters int64
	for _, row := range rows {
		if d.Documents, characters = d.Documents+row.Documents, characters+row.Characters; row.Score == nil {
			d.Unscored = row.Documents
		}
	}
	for score := range recipe.HighestScore(rubric.Scale) + 1 {
		l := level{Score: score}
		for _, row := range rows {
			if row.Score != nil && int(*row.Score) >= score {
				l.Kept, l.TextShare = l.Kept+row.Documents, l.TextShare+float64(row.Characters)/float64(max(characters, 1))
			}
			if row.Score != nil && int(*row.Score) == score {
				l.Documents = row.Documents
			}
		}
		l.Share = float64(l.Kept) / float64(d.Documents)
		d.Scores = append(d.Scores, l)
	}
	switch kept := d.Scores[d.Min].Share; {
	case 2*d.Unscored > d.Documents:
		d.Warning = "most replies had no readable score; nuruk sample --reason unscored shows some"
	case kept < nearlyNone && rubric.Name == "edu":
		d.Warning = fmt.Sprintf("min %d keeps only %s; news scores low on edu however well it is written, and has a rubric of its own", d.Min, percent(kept))
	case kept < nearlyNone:
		d.Warning = fmt.Sprintf("min %d keeps only %s; the rubric may not suit this corpus", d.Min, percent(kept))
	}
	return d
}

func (d distribution) print(w io.Writer) {
	fmt.Fprintf(w, "%s, by %s: %s, %s unscored\n", d.Corpus, d.Rubric, plural(int(d.Documents), "document"), number(d.Unscored))
	t := newTable("score", "documents", "<", "as min, keeps", "share", "of the text", "<")
	for _, l := range d.Scores {
		current := ""
		if l.Score == d.Min {
			current = "← min"
		}
		t.add(number(l.Score), number(l.Documents), bar(float64(l.Documents)/float64(d.Documents)), number(l.Kept), percent(l.Share), percent(l.TextShare), current)
	}
	t.print(w)
	if d.Warning != "" {
		fmt.Fprintf(w, "Warning: %s.\n", d.Warning)
	}
	fmt.Fprintln(w)
}
