package pack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// findings gathers what each stage found out about the job's corpus. It is nil if none found anything.
func (s *Service) findings(ctx context.Context, job *worker.Job, shards []run.PackedShard) (map[run.StageName]run.Findings, error) {
	all := map[run.StageName]run.Findings{}
	for _, stage := range job.Corpus.Stages {
		found, err := s.findingsOf(ctx, job, stage, shards)
		if err != nil {
			return nil, err
		} else if found.Cuts != nil || found.Student != nil || found.Openings != nil {
			all[stage.Name] = found
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	return all, nil
}

func (s *Service) findingsOf(
	ctx context.Context, job *worker.Job, stage run.Stage, shards []run.PackedShard,
) (found run.Findings, err error) {
	if stage.Threshold.KeepsAShare() {
		cuts, err := job.Run.Cuts(job.Corpus.Name, stage.Name).Get(ctx)
		if cuts == nil {
			return found, err
		}
		found.Cuts = *cuts
	}
	if stage.Sample > 0 {
		if found.Student, err = job.Run.Student(job.Corpus.Name, stage.Name).Get(ctx); found.Student == nil {
			return found, err
		}
		for _, packed := range shards {
			tallies := packed.Trail.Step(stage.Name).Tallies
			found.Student.Judged = found.Student.Judged.Plus(tallies.Judged)
			found.Student.Estimated = found.Student.Estimated.Plus(tallies.Estimated)
		}
	}
	if restating := job.Corpus.Restating(); stage.Restates && stage.Name == restating[len(restating)-1].Name {
		found.Openings, err = s.openings(ctx, run.Listing{Shards: shards}.Kept())
	}
	return found, err
}

// Openings are counted in the first documents of some shards from across the corpus.
const (
	openingShards, openingsPerShard = 10, 1000
	openingWords, openingsShown     = 3, 5
)

// openings reads the documents as they are in the dataset, so none has personal data that is to be masked.
func (s *Service) openings(ctx context.Context, kept []artifact.Blob) (*run.Openings, error) {
	found, counts := new(run.Openings), map[string]int{}
	for n, spread := 0, min(len(kept), openingShards); n < spread; n++ {
		docs, err := artifacts.GetRows[shard.Document](ctx, s.Store, kept[n*len(kept)/spread])
		if err != nil {
			return nil, err
		}
		for _, doc := range docs[:min(len(docs), openingsPerShard)] {
			words := strings.Fields(fmt.Sprintf("%.60s", doc.Text))
			counts[strings.Join(words[:min(len(words), openingWords)], " ")]++
			found.Documents++
		}
	}
	commonest := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, text := range commonest[:min(len(commonest), openingsShown)] {
		found.Commonest = append(found.Commonest, run.Opening{Text: text, Share: float64(counts[text]) / float64(found.Documents)})
	}
	return found, nil
}
