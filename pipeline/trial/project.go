package trial

import (
	"context"
	"math"
	"slices"

	"nuruk/infra/llm"
	"nuruk/pipeline/artifacts"
	"nuruk/pipeline/barrier"
	"nuruk/pipeline/forecast"
	"nuruk/pipeline/route"
	"nuruk/pipeline/runstore"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Caveat goes with every projection.
const Caveat = "A sample understates duplicates and repeated lines, since a document's copies are seldom in it. " +
	"The whole run will drop more of those, and so keep and cost less."

// A Projection is what the whole run would make and cost, by the sample.
type Projection struct {
	Corpora []Corpus         `json:"corpora"`
	LLM     []forecast.Model `json:"llm,omitzero"`
	// CoreHours is the time on one core of the stages that ask no LLM. It errs high, since a sample has all the start-up costs.
	CoreHours float64 `json:"core_hours"`
	// Untimed names the stages that CoreHours lacks, since an earlier trial had stored their results.
	Untimed []run.StageName `json:"untimed,omitzero"`
	Caveat  string          `json:"caveat"`
}

// A Corpus is the projection for one.
type Corpus struct {
	Name string `json:"name"`
	// Covered is the share of its bytes that the sample was drawn from.
	Covered   float64 `json:"covered"`
	Documents int64   `json:"documents"`
	// PassedOver is the further records that are dropped as they are read, by reason.
	PassedOver map[string]int64 `json:"passed_over,omitzero"`
	Kept       int64            `json:"kept"`
	Tokens     int64            `json:"tokens"`
}

func (t Trial) project(ctx context.Context, results *runstore.Results, meter *meter) (*Projection, error) {
	p := &Projection{Caveat: Caveat}
	forecaster := forecast.Forecaster{Store: t.Store, History: t.History, Kinds: t.Kinds}
	for _, corpus := range results.Spec.Corpora {
		packed, sample := results.Corpora[corpus.Name], corpus.Sample
		scaled := func(n int64) int64 { return int64(math.Round(sample.Scale * float64(n))) }
		p.Corpora = append(p.Corpora, Corpus{
			Name: corpus.Name, Covered: sample.Covered, PassedOver: sample.PassedOver,
			Documents: scaled(sample.Counts.Kept), Kept: scaled(packed.Kept), Tokens: scaled(packed.Tokens),
		})
		p.addTime(&corpus, packed.BuiltBy.Run != results.Spec.ID, meter)

		listing, err := artifacts.GetListing(ctx, t.Store, packed.Listing)
		if err != nil {
			return nil, err
		}
		for _, stage := range corpus.LLMStages() {
			documents, cost, err := t.cost(ctx, stage, listing.Shards[0].Trail, meter.of(corpus.Name, stage.Name))
			if err != nil {
				return nil, err
			}
			work := forecast.WorkOf(&corpus, stage, sample.Scale*documents, cost.Times(sample.Scale))
			if p.LLM, err = forecaster.Add(ctx, p.LLM, results.Spec.Payer(), stage.Asking.LLM, work); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (p *Projection) addTime(corpus *run.Corpus, reusedWhole bool, meter *meter) {
	seconds := corpus.Sample.Seconds / max(corpus.Sample.Covered, math.SmallestNonzeroFloat32)
	for _, name := range route.Of(corpus) {
		if stage := corpus.Stage(name); stage != nil && stage.Asking != nil || name == run.StagePack {
			continue
		}
		work := meter.of(corpus.Name, name)
		if name.Kind() == string(run.StageDedup) { // its work is in signing, and it has none of its own unless there are copies
			work.Seconds, work.Reused = work.Seconds+meter.of(corpus.Name, barrier.Summarizing).Seconds, false
		}
		if !work.Reused && !reusedWhole {
			seconds += corpus.Sample.Scale * work.Seconds
		} else if !slices.Contains(p.Untimed, name) {
			p.Untimed = append(p.Untimed, name)
		}
	}
	p.CoreHours += seconds / 3600
}

// cost returns the documents of a sample that reached an LLM stage, and what it takes to ask about them all.
// That is what the servers counted, unless stored replies stood in for some requests. It is then estimated from the texts.
func (t Trial) cost(
	ctx context.Context, stage run.Stage, trail run.Trail, spent event.WorkFinished,
) (documents float64, cost llm.Tokens, err error) {
	docs, err := artifacts.WithOriginals(ctx, t.Store, trail.Step(stage.Name).Input, trail.Step(stage.Beside).Input)
	if len(docs) == 0 || err != nil {
		return 0, cost, err
	}
	versions := float64(max(stage.Versions, 1))
	documents = versions * float64(len(docs))
	asked := documents
	if stage.Sample > 0 {
		asked = min(asked, float64(stage.Sample))
	}
	if float64(spent.LLMCalls) >= asked {
		counted := llm.Tokens{Prompt: spent.LLMPromptTokens, Completion: spent.LLMCompletionTokens}
		return documents, counted.Times(documents / asked), nil
	}
	asker, err := t.Kinds.Asker(stage)
	if err != nil {
		return 0, cost, err
	}
	for _, doc := range docs {
		tokens, _ := asker.Estimate(doc)
		cost = cost.Plus(tokens)
	}
	return documents, cost.Times(versions), nil
}
