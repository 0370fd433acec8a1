package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"nuruk/infra/disk"
	"nuruk/infra/human"
	"nuruk/infra/store"
	"nuruk/pipeline/keys"
	"nuruk/pipeline/trainings"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/trainlaunch"
)

type checkCmd struct {
	Recipe  string `arg:"" help:"The recipe's YAML file."`
	JSON    bool   `xor:"output" help:"Print the plan as JSON."`
	ShowJob bool   `xor:"output" help:"Print the training's sbatch script alone. It needs no cluster, data or network."`
	rebuilding
}

// A forecast is what a run of a recipe would do.
type forecast struct {
	Recipe    string           `json:"recipe"`
	Tokenizer run.Tokenizer    `json:"tokenizer"`
	Corpora   []corpusForecast `json:"corpora"`
	LLM       []modelForecast  `json:"llm,omitzero"`
	Train     *trainForecast   `json:"train,omitzero"`
	Eval      []evalForecast   `json:"eval,omitzero"`
}

type corpusForecast struct {
	Name      string   `json:"name"`
	Files     int      `json:"files"`
	Bytes     int64    `json:"bytes"`
	Skipped   []string `json:"skipped,omitzero"`
	Stages    []string `json:"stages"`
	Published bool     `json:"published,omitzero"`
	Built     bool     `json:"built"`
	Tokens    int64    `json:"tokens,omitzero"`
	Share     float64  `json:"share,omitzero"`
	Repeats   float64  `json:"repeats,omitzero"`
}

type trainForecast struct {
	run.Training
	Parameters int64 `json:"parameters"`
	Tokens     int64 `json:"tokens"`
	Built      bool  `json:"built"`
	// Notice says that the dataset is kept though outdated, or that the training starts again.
	Notice string `json:"notice,omitzero"`
}

type evalForecast struct {
	Tasks []string `json:"tasks"`
	Shots int      `json:"shots"`
	Built bool     `json:"built"`
}

func (c *checkCmd) Run(ctx context.Context, con *console) error {
	if c.ShowJob {
		return c.showJob(con.out)
	}
	a, _, spec, err := connectForRecipe(ctx, con.log, c.Recipe, c.Rebuild)
	if err != nil {
		return err
	}
	defer a.close()
	f := forecast{Recipe: spec.Recipe, Tokenizer: spec.Tokenizer}
	built, blend, err := a.builtCorpora(ctx, spec)
	if err == nil {
		f.addCorpora(spec, built, blend)
		f.LLM, err = a.forecastLLM(ctx, spec)
	}
	if err == nil && spec.Train != nil {
		err = f.addTraining(ctx, a.store, spec, blend)
	}
	return show(con, c.JSON, f, err, f.print)
}

func (c *checkCmd) showJob(w io.Writer) error {
	r, err := recipe.Load(c.Recipe)
	if err != nil {
		return err
	} else if r.Train == nil || r.Train.Executor != "slurm" {
		return r.Problemf("train.executor", "--show-job needs a training with the slurm executor")
	}
	train, err := trainSettings(r)
	if err == nil {
		_, err = io.WriteString(w, trainlaunch.FirstJob(train).Script())
	}
	return err
}

// trainSettings needs no server.
func trainSettings(r *recipe.Recipe) (*run.Train, error) {
	home, err := disk.Home()
	if err != nil {
		return nil, err
	}
	return (&trainlaunch.Service{Workdir: defaultWorkdir(home)}).Settings(r)
}

func (f *forecast) addCorpora(spec *run.Spec, built map[string]run.Packed, blend []run.Part) {
	var weights float64
	for _, corpus := range spec.Corpora {
		weights += corpus.Weight
	}
	for _, corpus := range spec.Corpora {
		c := corpusForecast{Name: corpus.Name, Published: corpus.Published, Skipped: corpus.Skipped, Stages: stages(corpus), Tokens: built[corpus.Name].Tokens}
		_, c.Built = built[corpus.Name]
		c.Files, c.Bytes = len(corpus.WholeFiles()), corpus.Bytes()
		if blend == nil && weights > 0 {
			c.Share = corpus.Weight / weights
		}
		for _, part := range blend {
			if part.Corpus == corpus.Name {
				c.Share, c.Repeats = part.Share, part.Repeats
			}
		}
		f.Corpora = append(f.Corpora, c)
	}
}

func stages(corpus run.Corpus) []string {
	names := []string{"ingest"}
	for _, stage := range corpus.Route() {
		names = append(names, string(stage))
	}
	return names
}

func (f *forecast) addTraining(ctx context.Context, s *store.Store, spec *run.Spec, blend []run.Part) error {
	training := spec.Train.Training
	begun, _, err := trainings.Identify(ctx, s, spec, blend)
	if err != nil {
		return err
	}
	model, err := store.Find[run.Model](ctx, s, begun.Key)
	if err != nil {
		return err
	}
	f.Train = &trainForecast{Training: training, Parameters: training.Model.Parameters(), Tokens: training.Tokens(), Built: model != nil}
	f.Train.Notice, err = trainings.Notice(ctx, s, spec, blend)
	if err != nil || spec.Eval == nil {
		return err
	}
	for _, shots := range spec.Eval.Shots {
		var results *run.EvalResults
		if model != nil {
			if results, err = store.Find[run.EvalResults](ctx, s, keys.Eval(spec.Eval, keys.Model(model.Files), shots)); err != nil {
				return err
			}
		}
		f.Eval = append(f.Eval, evalForecast{Tasks: spec.Eval.Tasks, Shots: shots, Built: results != nil})
	}
	return nil
}

func (f *forecast) print(w io.Writer) {
	state := map[bool]string{true: "built", false: "to do"}
	fmt.Fprintf(w, "Recipe %s is valid.\nTokenizer: %s, %s ids, documents end with %s\n\n", f.Recipe, f.Tokenizer.Name, human.Number(f.Tokenizer.Size), f.Tokenizer.EOD)
	t := newTable("<corpus", "files", "size", "<stages", "<state", "tokens", "share", "repeats")
	for _, c := range f.Corpora {
		t.add(c.Name, human.Number(c.Files), human.Bytes(c.Bytes), strings.Join(c.Stages, " "), state[c.Built],
			unlessZero(c.Tokens, human.Number), unlessZero(c.Share, human.Percent), unlessZero(c.Repeats, times))
	}
	t.print(w)
	for _, c := range f.Corpora {
		if c.Published {
			fmt.Fprintf(w, "%s was published; nuruk corpus remove %s %[1]s takes it out\n", c.Name, f.Recipe)
		}
		if len(c.Skipped) > 0 {
			fmt.Fprintf(w, "%s skips what is not data: %s\n", c.Name, human.Printable(some(c.Skipped, 20)))
		}
	}
	for _, m := range f.LLM {
		m.print(w)
	}
	if t := f.Train; t != nil {
		fmt.Fprintf(w, "\nTrain (%s): %s parameters; %s steps of %d × %d, %s tokens in all\n",
			state[t.Built], human.Number(t.Parameters), human.Number(t.Steps), t.GlobalBatch, t.SeqLen, human.Number(t.Tokens))
		if t.Notice != "" {
			fmt.Fprintf(w, "Warning: %s.\n", t.Notice)
		}
	}
	for _, e := range f.Eval {
		fmt.Fprintf(w, "Eval (%s): %s at %d shots\n", state[e.Built], strings.Join(e.Tasks, ", "), e.Shots)
	}
}
