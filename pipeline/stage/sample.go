package stage

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"nuruk/infra/store"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/asking"
	"nuruk/pipeline/barrier"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/student"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// This file has the LLM judge a sample of a corpus. The sample is the distinct texts with the lowest draws.

// unjudged is how many further documents are set aside, to show a student's calibration what the corpus is like.
const unjudged = 10_000

// A sample is the highest draw that is judged, and the highest that is set aside.
type sample struct {
	Judged   uint64 `json:"judged"`
	SetAside uint64 `json:"set_aside"`
}

func (t task) drawsWanted() int { return t.stage.Sample + unjudged }

func lowest(draws []uint64, n int) []uint64 {
	slices.Sort(draws)
	draws = slices.Compact(draws)
	return draws[:min(len(draws), n)]
}

// draw holds a shard with its lowest draws, as little-endian uint64.
func (t task) draw(ctx context.Context, e event.Shard) error {
	summary, reused, err := t.storeOnce(ctx, keys.Student("draw", e.Docs, t.drawsWanted()), func() ([]byte, error) {
		docs, err := artifacts.GetRows[shard.Document](ctx, t.Store, e.Docs)
		if err != nil {
			return nil, err
		}
		draws := make([]uint64, len(docs))
		for i, doc := range docs {
			draws[i] = student.Draw(doc.Text)
		}
		return binary.Append(nil, binary.LittleEndian, lowest(draws, t.drawsWanted()))
	})
	if err != nil {
		return err
	}
	t.job.Metrics = event.Metrics{Reused: reused, Bytes: e.Docs.Size}
	return barrier.Hold(ctx, t.job, e, summary)
}

func (t task) chooseSample(ctx context.Context, shards []event.Shard) (barrier.Combined, error) {
	blob, reused, err := t.storeOnce(ctx, keys.Student("choose", summariesOf(shards), t.stage.Sample), func() ([]byte, error) {
		draws, err := t.lowestDraws(ctx, shards)
		if err != nil {
			return nil, err
		}
		var chosen sample
		if len(draws) > 0 {
			chosen = sample{Judged: draws[min(len(draws), t.stage.Sample)-1], SetAside: draws[len(draws)-1]}
		}
		return json.Marshal(chosen)
	})
	t.job.Metrics.Reused = reused
	return forAll(shards, blob), err
}

func (t task) lowestDraws(ctx context.Context, shards []event.Shard) ([]uint64, error) {
	var mu sync.Mutex
	var draws []uint64
	bound := uint64(math.MaxUint64)
	err := eachSummary(ctx, shards, func(ctx context.Context, summary []artifact.Blob) error {
		data, err := t.Store.Get(ctx, summary[0])
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i+8 <= len(data) && binary.LittleEndian.Uint64(data[i:]) <= bound; i += 8 {
			draws = append(draws, binary.LittleEndian.Uint64(data[i:]))
		}
		if len(draws) > 2*t.drawsWanted() {
			if draws = lowest(draws, t.drawsWanted()); len(draws) == t.drawsWanted() {
				bound = draws[len(draws)-1]
			}
		}
		return err
	})
	return lowest(draws, t.drawsWanted()), err
}

// eachSummary visits those whose first blob is not empty, several at once.
func eachSummary(ctx context.Context, shards []event.Shard, visit func(context.Context, []artifact.Blob) error) error {
	visits, ctx := errgroup.WithContext(ctx)
	visits.SetLimit(store.AtOnce)
	for _, e := range shards {
		if e.Summary[0].Size > 0 {
			visits.Go(func() error { return visit(ctx, e.Summary) })
		}
	}
	return visits.Wait()
}

// A drawn is a shard's part of a sample.
type drawn struct {
	// All has the documents that are judged, and those that are set aside.
	All    artifact.Blob `json:"all,omitzero"`
	Judged artifact.Blob `json:"judged,omitzero"`
}

func (d drawn) Blobs() []artifact.Blob { return []artifact.Blob{d.All, d.Judged} }

// judge holds a shard with its part of the sample, and the scores of that part.
// The part goes to the LLM as a shard of its own, so its replies are stored and found like any others.
func (t task) judge(ctx context.Context, e event.Shard) error {
	part, _, err := store.Once(ctx, t.Store, keys.Student("take", e.Docs, e.Combined), func() (drawn, error) {
		return t.takeSample(ctx, e)
	})
	if err != nil {
		return err
	}
	asked := e
	asked.Docs = part.Judged
	out, reused, err := t.output(ctx, asked)
	if stopped, is := errors.AsType[*asking.StoppedError](err); is {
		out, err = t.dropAll(ctx, e, stopped.Failures)
	}
	if err != nil {
		return err
	}
	t.job.Metrics.SetStageResult(part.Judged, run.Counts{}, reused)
	e.Judged = out.Scores
	return barrier.HoldAs(ctx, t.job, string(t.stage.Name)+".judging", out.applyTo(e), part.All, out.Scores)
}

func (t task) takeSample(ctx context.Context, e event.Shard) (part drawn, err error) {
	chosen, err := getJSON[sample](ctx, t.Store, e.Combined)
	if err != nil {
		return part, err
	}
	docs, err := artifacts.GetRows[shard.Document](ctx, t.Store, e.Docs)
	if err != nil {
		return part, err
	}
	upTo := func(highest uint64) (artifact.Blob, error) {
		docs = slices.DeleteFunc(docs, func(doc shard.Document) bool { return student.Draw(doc.Text) > highest })
		return artifacts.PutRows(ctx, t.Store, docs)
	}
	if part.All, err = upTo(chosen.SetAside); err != nil {
		return part, err
	}
	part.Judged, err = upTo(chosen.Judged)
	return part, err
}
