package keys

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// Stage names what a stage of a corpus's list makes of a shard, before any threshold.
// Of how it asks its LLM, only the model's name is part of it.
func Stage(s run.Stage, docs artifact.Blob) artifact.Key {
	work := fmt.Sprintf("%s/%d", s.Name.Kind(), s.Version)
	var settings map[string]jsontext.Value
	_ = json.Unmarshal(s.Settings, &settings) // they are an object

	inputs := []any{docs}
	for _, name := range unnamedSettings(work) {
		inputs = append(inputs, settings[name])
		delete(settings, name)
	}
	if s.Asking != nil {
		inputs = append(inputs, s.Asking.LLM.Model)
	}
	if len(settings) > 0 {
		inputs = append(inputs, settings)
	}
	if s.Files != nil || s.Versions > 0 || s.Beside != "" {
		inputs = append(inputs, s.Files, s.Versions, s.Beside)
	}
	return artifact.KeyOf(work, inputs...)
}

// Beside is [Stage] for a stage that is also given the documents as an earlier one had them.
func Beside(s run.Stage, docs, originals artifact.Blob) artifact.Key {
	return Step(s, "beside", Stage(s, docs), originals)
}

// Student names a step in training a student or in scoring with it, by its inputs.
func Student(step string, inputs ...any) artifact.Key {
	return artifact.KeyOf(studentWork, step, inputs)
}

// Share names a step in keeping the best share of a corpus, by its inputs.
func Share(step string, inputs ...any) artifact.Key { return artifact.KeyOf(keepWork, step, inputs) }

// whole names all that a stage does to a corpus, before any threshold.
func whole(s run.Stage) artifact.Key {
	key := Stage(s, artifact.Blob{})
	if s.Sample > 0 {
		return Student("stage", key, s.Sample)
	}
	return key
}

// Step names one of the steps of a stage that needs the whole corpus, by its inputs.
func Step(s run.Stage, step string, inputs ...any) artifact.Key {
	return artifact.KeyOf(fmt.Sprintf("%s/%d", s.Name.Kind(), s.Version), s.Settings, s.Files, step, inputs)
}

// unnamedSettings returns those that format 1 hashed by their position, so that its results are found.
func unnamedSettings(work string) []string {
	return map[string][]string{"translate/1": {"to", "prompt", "passage_size"}, "score/1": {"by", "rubrics"}}[work]
}

// Kept names the documents of a shard that reach a threshold.
func Kept(t *run.Threshold, scores, docs artifact.Blob) artifact.Key {
	if t.By == "" {
		return artifact.KeyOf(keepWork, scores, docs, t.Rubrics)
	}
	return artifact.KeyOf(keepWork, scores, docs, t.Rubrics, t.By)
}

// thresholdOf returns a key for a stage's threshold, or "" if it has none.
// The field that chooses the rubric is already in the stage's own key.
func thresholdOf(s run.Stage) artifact.Key {
	if s.Threshold == nil {
		return ""
	}
	return Kept(&run.Threshold{Rubrics: s.Threshold.Rubrics}, artifact.Blob{}, artifact.Blob{})
}

// listed returns the inputs that represent a list of stages in a key.
// It leaves out the last stage's threshold, which cannot change what an LLM is asked.
// A list that format 1 could express keeps that format's two positions, for translate and score.
func listed(stages []run.Stage) []any {
	var all []any
	places := map[run.StageName]artifact.Key{}
	for i, s := range stages {
		places[s.Name] = whole(s)
		all = append(all, places[s.Name])
		if i < len(stages)-1 && s.Threshold != nil {
			all = append(all, thresholdOf(s))
		}
	}
	translate, score := places["translate"], places["score"]
	if slices.Equal(all, slices.DeleteFunc([]any{translate, score}, func(key any) bool { return key == artifact.Key("") })) {
		return []any{translate, score}
	}
	return []any{all}
}

// Stages names all that a list of stages does.
func Stages(stages []run.Stage) artifact.Key {
	return artifact.KeyOf("stages", listed(stages), lastThreshold(stages))
}

func lastThreshold(stages []run.Stage) artifact.Key {
	if len(stages) == 0 {
		return ""
	}
	return thresholdOf(stages[len(stages)-1])
}
