package trainlaunch

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"nuruk/infra/disk"
	"nuruk/schemas/event"
	"nuruk/schemas/hostlist"
	"nuruk/schemas/run"
)

const stepsPerEvent = 1000

// A follower publishes what a job appends to a file. How far it has come is in
// a file beside that, so that another worker can go on from there.
type follower struct {
	path string
	// parse is also given the last step that it found. A line with no kind is passed over.
	parse   func(text []byte, lastStep int) progressLine
	spike   float64
	start   losses // at the checkpoint that the job resumed
	attempt event.Attempt
	publish func(context.Context, event.Event) error
}

type bookmark struct {
	Offset int64     `json:"offset"`
	Step   int       `json:"step"`
	At     time.Time `json:"at"` // when progress was last read
	losses
}

// losses is the recent loss, and for how many steps in a row it has been far above that.
type losses struct {
	Mean float64 `json:"mean"`
	High int     `json:"high"`
}

const (
	spikeSteps = 20   // how long a high loss must last, since most spikes pass by themselves
	leastSpike = 0.25 // so that a loss near zero may wobble
)

func (b *bookmark) add(step event.Step, spike float64) {
	b.Step = step.Step
	if step.NaN || b.Mean > 0 && step.Loss > max(spike*b.Mean, b.Mean+leastSpike) {
		b.High++
	} else {
		b.Mean, b.High = 0.95*cmp.Or(b.Mean, step.Loss)+0.05*step.Loss, 0
	}
}

func (f follower) bookmark() (bookmark, error) {
	found, err := disk.ReadJSON[bookmark](f.path + ".read")
	return *cmp.Or(found, &bookmark{losses: f.start}), err
}

// replay returns how the loss stood once the job had taken a step.
func (f follower) replay(step int) (losses, error) {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return f.start, nil
	} else if err != nil {
		return losses{}, err
	}
	defer file.Close()
	mark := bookmark{losses: f.start}
	for lines := bufio.NewReader(file); err == nil && mark.Step < step; {
		var text []byte
		text, err = lines.ReadBytes('\n')
		if line := f.parse(text, mark.Step); line.Kind == "step" && line.Step.Step <= step {
			mark.add(line.Step, f.spike)
		}
	}
	return mark.losses, nil
}

type progressLine struct {
	Kind string `json:"kind"`
	event.Step
	Device      string            `json:"device"`
	Precision   string            `json:"precision"`
	Nodes       string            `json:"nodes"`
	Ranks       int               `json:"ranks"`
	Environment map[string]string `json:"environment"`
	Bytes       int64             `json:"bytes"`
	Time        float64           `json:"time"`
	Note        string            `json:"note"`
}

// parseProgress reads the trainer's own lines. A node that dies can leave a torn one.
func parseProgress(text []byte, _ int) (line progressLine) {
	if json.Unmarshal(text, &line) != nil {
		return progressLine{Kind: "note", Note: "a line of progress.jsonl is unreadable, and is left out of the history"}
	}
	return line
}

// pass publishes the whole lines that are new, with runs of steps as one event.
func (f follower) pass(ctx context.Context, note func(string)) error {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	saved, err := f.bookmark()
	if err != nil {
		return err
	}
	read := saved

	var steps []event.Step
	flush := func() error {
		if len(steps) > 0 {
			if err := f.publish(ctx, event.TrainStepped{Attempt: f.attempt, Steps: steps}); err != nil {
				return err
			}
		}
		steps = nil
		if read == saved {
			return nil
		}
		saved = read
		return disk.WriteJSON(f.path+".read", read)
	}
	for lines := bufio.NewReader(io.NewSectionReader(file, read.Offset, math.MaxInt64-read.Offset)); ; {
		text, err := lines.ReadBytes('\n')
		if err != nil {
			return flush()
		}
		line := f.parse(text, read.Step)
		if line.Kind != "" && line.Kind != "step" || len(steps) == stepsPerEvent {
			if err := flush(); err != nil {
				return err
			}
		}
		if line.Kind != "" {
			read.At = time.Now().UTC()
		}
		if line.Kind == "step" {
			steps = append(steps, line.Step)
			read.add(line.Step, f.spike)
		} else if err := f.tell(ctx, line, note); err != nil {
			return err
		}
		read.Offset += int64(len(text))
	}
}

func (f follower) tell(ctx context.Context, line progressLine, note func(string)) error {
	switch step := line.Step.Step; line.Kind {
	case "start":
		return f.publish(ctx, event.TrainStarted{
			Attempt:     f.attempt,
			Step:        step,
			Device:      line.Device,
			Precision:   line.Precision,
			Nodes:       line.Nodes,
			Hosts:       hostlist.Nodes(line.Nodes),
			Ranks:       line.Ranks,
			Environment: run.VariablesForHistory(line.Environment),
		})
	case "validation":
		return f.publish(ctx, event.TrainValidated{Attempt: f.attempt, Step: step, Loss: line.Loss})
	case "checkpoint":
		return f.publish(ctx,
			event.CheckpointSaved{Attempt: f.attempt, Step: step, Ended: line.Time, Bytes: line.Bytes, Seconds: line.Seconds})
	case "note":
		note(line.Note)
	}
	return nil
}
