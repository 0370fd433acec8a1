// Package ledger keeps the state of runs in the store, which makes it outlast
// the bus and the history. Each record of a run is written once, but for [Run.Stream] and [Run.Hurried].
package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"nuruk/internal/infra/store"
	"nuruk/internal/schemas/run"
)

// ErrNoRun means that the store has no such run.
var ErrNoRun = errors.New("no such run")

// A Run is a spec, and the records that services add as it goes.
type Run struct {
	*run.Spec
	store *store.Store
}

// Create stores a spec as the next run of its recipe, setting its id and time.
func Create(ctx context.Context, s *store.Store, spec *run.Spec) (*Run, error) {
	ids, err := s.List(ctx, "runs")
	if err != nil {
		return nil, err
	}
	last := 0
	for _, id := range ids {
		if number, ok := strings.CutPrefix(id, spec.Recipe+"-"); ok {
			n, _ := strconv.Atoi(number)
			last = max(last, n)
		}
	}
	r := &Run{Spec: spec, store: s}
	spec.Submitted = time.Now().UTC()
	for n := last + 1; ; n++ {
		spec.ID = fmt.Sprintf("%s-%d", spec.Recipe, n)
		first, err := record[run.Spec](r, "spec").Pin(ctx, *spec)
		if err != nil {
			return nil, err
		}
		if won := first.Submitted.Equal(spec.Submitted) && first.Pool == spec.Pool; won && spec.Repairs != "" {
			return r, nil
		} else if won {
			return r, store.At[string](s, fmt.Sprintf("started/%020d", spec.Submitted.UnixNano())).Put(ctx, spec.ID)
		}
	}
}

// Open returns the run with that id.
func Open(ctx context.Context, s *store.Store, id string) (*Run, error) {
	r := &Run{Spec: &run.Spec{ID: id}, store: s}
	spec, err := record[run.Spec](r, "spec").Get(ctx)
	if err != nil {
		return nil, err
	} else if spec == nil {
		return nil, fmt.Errorf("%w: %s", ErrNoRun, id)
	}
	r.Spec = spec
	return r, nil
}

// Latest returns the run that started last.
func Latest(ctx context.Context, s *store.Store) (*Run, error) {
	names, err := s.Records(ctx, "started")
	if err != nil {
		return nil, err
	} else if len(names) == 0 {
		return nil, fmt.Errorf("%w: none has started here yet", ErrNoRun)
	}
	id, err := store.At[string](s, "started/"+slices.Max(names)).Get(ctx)
	if id == nil {
		return nil, errors.Join(err, ErrNoRun)
	}
	return Open(ctx, s, *id)
}

// Unfinished returns the runs that have no outcome.
func Unfinished(ctx context.Context, s *store.Store) ([]*Run, error) {
	return where(ctx, s, func(r *Run) (bool, error) {
		outcome, err := r.Outcome().Get(ctx)
		return outcome == nil, err
	})
}

// All returns every run.
func All(ctx context.Context, s *store.Store) ([]*Run, error) {
	return where(ctx, s, func(*Run) (bool, error) { return true, nil })
}

// where gives wanted a run that has only its id.
func where(ctx context.Context, s *store.Store, wanted func(*Run) (bool, error)) (runs []*Run, err error) {
	ids, err := s.List(ctx, "runs")
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		r := &Run{Spec: &run.Spec{ID: id}, store: s}
		is, err := wanted(r)
		if is && err == nil {
			r, err = Open(ctx, s, id)
		}
		if is && err == nil {
			runs = append(runs, r)
		} else if err != nil && !errors.Is(err, ErrNoRun) { // it may just have been removed
			return nil, err
		}
	}
	return runs, nil
}

func record[T any](r *Run, path ...string) store.Record[T] {
	return store.At[T](r.store, "runs/"+r.ID+"/"+strings.Join(path, "/"))
}

// Stop is there if a corpus was stopped early.
func (r *Run) Stop(corpus string) store.Record[run.Stop] {
	return record[run.Stop](r, "corpora", corpus, "stop")
}

// Packed is a corpus that has been through every stage.
func (r *Run) Packed(corpus string) store.Record[run.Packed] {
	return record[run.Packed](r, "packed", corpus)
}

// AllPacked reports whether every corpus is.
func (r *Run) AllPacked(ctx context.Context) (bool, error) {
	names, err := r.store.Records(ctx, "runs/"+r.ID+"/packed")
	return len(names) == len(r.Corpora), err
}

// Stream is the birth of the stream that has the run's events. It is replaced if NATS loses its data.
func (r *Run) Stream() store.Record[time.Time] { return record[time.Time](r, "stream") }

// Blend is the dataset, once every corpus is packed.
func (r *Run) Blend() store.Record[[]run.Part] { return record[[]run.Part](r, "blend") }

// Model is the trained model.
func (r *Run) Model() store.Record[run.Model] { return record[run.Model](r, "model") }

// Due is there if the model at a step is to be evaluated. All are written before [Run.Model].
func (r *Run) Due(step int) store.Record[bool] {
	return record[bool](r, "due", fmt.Sprintf("%09d", step))
}

// Evaluation is what became of evaluating one model.
func (r *Run) Evaluation(subject run.Subject) store.Record[run.Evaluation] {
	return record[run.Evaluation](r, "evaluations", string(subject))
}

// SlurmJob is the folder of a job that the run has submitted or adopted.
func (r *Run) SlurmJob(name string) store.Record[string] { return record[string](r, "jobs", name) }

// SlurmJobs returns the folders of them all.
func (r *Run) SlurmJobs(ctx context.Context) ([]string, error) {
	folders, err := store.Values[string](ctx, r.store, "runs/"+r.ID+"/jobs")
	return slices.Sorted(maps.Values(folders)), err
}

// Outcome is how the run ended.
func (r *Run) Outcome() store.Record[run.Outcome] { return record[run.Outcome](r, "outcome") }
