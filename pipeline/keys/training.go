package keys

import (
	"nuruk/schemas/artifact"
	"nuruk/schemas/run"
)

// Training is the identity of a training. Any edit that leaves it the same continues from the same checkpoints.
func Training(s *run.Spec, blend []run.Part) artifact.Key {
	inputs := trainingInputs(s, blend)
	if s.Train.Training.NeMo {
		inputs = append(inputs, s.Train.DecisiveOverrides()) // even if there are none, to tell it from every key of format 1
	}
	return artifact.KeyOf(trainWork, inputs...)
}

// TrainingOfFormat1 is the key that format 1 gave a training. It leaves the overrides out.
func TrainingOfFormat1(s *run.Spec, blend []run.Part) artifact.Key {
	return artifact.KeyOf("train/1", trainingInputs(s, blend)...)
}

func trainingInputs(s *run.Spec, blend []run.Part) []any {
	var data []any
	for _, part := range blend {
		data = append(data, part.Content, float32(part.Share)) // weights in the same ratio may differ in the last bits
	}
	return []any{data, s.Tokenizer.File, s.Tokenizer.EODID, s.Train.Training}
}

// Rewinds is the key of a training's list of rollbacks.
func Rewinds(training artifact.Key) artifact.Key { return artifact.KeyOf("rewinds/1", training) }

// Snapshot names the model of a training at a step.
func Snapshot(training artifact.Key, subject run.Subject) artifact.Key {
	if step := subject.Step(); subject == run.AtStep(step) {
		return artifact.KeyOf(trainWork, training, step)
	}
	return artifact.KeyOf(trainWork, training, subject)
}

// Model stands for the weights of a model that nuruk has trained.
func Model(files map[string]artifact.Blob) artifact.Key { return artifact.KeyOf("model", files) }

// Baseline stands for the weights of any other.
func Baseline(b run.Baseline) artifact.Key { return artifact.KeyOf("baseline", b) }

// Eval names the evaluation of a model at one shot count.
func Eval(e *run.Eval, model artifact.Key, shots int) artifact.Key {
	return artifact.KeyOf(evalWork, model, e.Tasks, e.Included, e.Limit, shots)
}

// Generations names a model's continuations of the prompts.
func Generations(e *run.Eval, model artifact.Key) artifact.Key {
	return artifact.KeyOf(evalWork, model, e.Prompts)
}
