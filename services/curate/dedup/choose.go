package dedup

import (
	"context"

	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/barrier"
	"nuruk/schemas/artifact"
)

// choose goes through a corpus's matches in input order, and returns for each shard the one match of each of its copies.
// A document is a copy only of one that is kept, so a chain of overlapping texts does not shrink to its first.
// It holds a bit for each document.
func (s *Stage) choose(ctx context.Context, summaries [][]artifact.Blob) (barrier.Combined, error) {
	chosen := make(barrier.Combined, len(summaries))
	dropped := make([]rowSet, len(summaries))
	for n, summary := range summaries {
		if len(summary) == 0 {
			continue
		}
		matches, err := artifacts.GetRows[match](ctx, s.Store, summary[0])
		if err != nil {
			return nil, err
		}
		var copies []match
		for _, m := range matches {
			originalIsKept := m.Corpus != "" || !dropped[m.Shard].has(m.Row)
			if originalIsKept && !dropped[n].has(m.Copy) {
				dropped[n].add(m.Copy)
				copies = append(copies, m)
			}
		}
		if chosen[n], err = artifacts.PutRows(ctx, s.Store, copies); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}
