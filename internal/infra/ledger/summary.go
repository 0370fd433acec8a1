package ledger

import (
	"cmp"
	"context"
	"strconv"

	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/run"
)

// Results is the records of a run so far. What is missing is nil.
type Results struct {
	Spec        *run.Spec
	Outcome     *run.Outcome
	Corpora     map[string]run.Packed
	Blend       []run.Part
	Model       *run.Model
	Evaluations []run.Evaluation
	// Unevaluated counts the models that are known to be due, and have no evaluation yet.
	Unevaluated int
}

// Results reads them all.
func (r *Run) Results(ctx context.Context) (*Results, error) {
	var err error
	results := &Results{Spec: r.Spec, Corpora: map[string]run.Packed{}}
	// The outcome comes first, so that an ended run's other records are complete.
	if results.Outcome, err = r.Outcome().Get(ctx); err != nil {
		return nil, err
	}
	for _, corpus := range r.Corpora {
		if packed, err := r.Packed(corpus.Name).Get(ctx); err != nil {
			return nil, err
		} else if packed != nil {
			results.Corpora[corpus.Name] = *packed
		}
	}
	if blend, err := r.Blend().Get(ctx); err != nil {
		return nil, err
	} else if blend != nil {
		results.Blend = *blend
	}
	if results.Model, err = r.Model().Get(ctx); err != nil {
		return nil, err
	}
	if r.Eval != nil {
		err = r.readEvaluations(ctx, results)
	}
	return results, err
}

func (r *Run) readEvaluations(ctx context.Context, results *Results) error {
	due, err := r.store.Records(ctx, "runs/"+r.ID+"/due")
	if err != nil {
		return err
	}
	var subjects []run.Subject
	for _, name := range due {
		step, _ := strconv.Atoi(name)
		subjects = append(subjects, run.AtStep(step))
	}
	for _, subject := range append(subjects, r.Eval.LastSubjects()...) {
		if evaluation, err := r.Evaluation(subject).Get(ctx); err != nil {
			return err
		} else if evaluation != nil {
			results.Evaluations = append(results.Evaluations, *evaluation)
		} else {
			results.Unevaluated++
		}
	}
	return nil
}

// Complete reports whether everything that the spec asks for is there, or was given up.
func (r *Results) Complete() bool {
	return r.Blend != nil && (r.Spec.Train == nil || r.Model != nil) && r.Unevaluated == 0
}

// Summary returns the results as users see them.
func (r *Results) Summary() run.Summary {
	summary := run.Summary{
		Version: run.SummaryVersion,
		Run:     r.Spec.ID,
		Outcome: run.Outcome{State: run.Running},
		Started: r.Spec.Submitted,
		Corpora: map[string]run.CorpusSummary{},
	}
	if r.Outcome != nil {
		summary.Outcome = *r.Outcome
	}
	for name, packed := range r.Corpora {
		packed.Skipped += int64(len(r.Spec.Corpus(name).Skipped))
		summary.Corpora[name] = run.CorpusSummary{Counts: packed.Counts, Tokens: packed.Tokens, ValidationTokens: packed.ValidationTokens, Stopped: packed.Stopped}
	}
	for _, part := range r.Blend {
		corpus := summary.Corpora[part.Corpus]
		corpus.Share, corpus.Repeats = part.Share, part.Repeats
		summary.Corpora[part.Corpus] = corpus
	}
	for _, benchmark := range r.Spec.Benchmarks() {
		found := run.BenchmarkSummary{Name: benchmark.Name, Questions: benchmark.Count, TooShort: benchmark.TooShort}
		for _, packed := range r.Corpora {
			found.Hits += packed.Contaminated[benchmark.Name]
		}
		summary.Benchmarks = append(summary.Benchmarks, found)
	}
	if r.Model != nil {
		summary.Train = &r.Model.Train
	}
	summary.Evaluations = r.Evaluations
	for _, evaluation := range r.Evaluations {
		if evaluation.Model == string(run.Final) && evaluation.Step > 0 {
			summary.Eval = evaluation.Results
		}
	}
	return summary
}

// Builder returns the run that has a corpus's shards and scores, which is an
// earlier one if the corpus was reused whole.
func (r *Results) Builder(corpus string) run.Builder {
	return cmp.Or(r.Corpora[corpus].BuiltBy, run.Builder{Run: r.Spec.ID, Corpus: corpus})
}

// ShardsSoFar returns the shards of a corpus that have been through every stage.
func (r *Results) ShardsSoFar(ctx context.Context, s *store.Store, corpus string) ([]store.Record[run.PackedShard], error) {
	builder := r.Builder(corpus)
	built := &Run{Spec: &run.Spec{ID: builder.Run}, store: s}
	return built.Shards(&run.Corpus{Name: builder.Corpus}).SoFar(ctx)
}
