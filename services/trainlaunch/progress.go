package trainlaunch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"nuruk/schemas/event"
)

const stepsPerEvent = 1000

// A follower publishes what a job appends to its progress file.
type follower struct {
	path    string
	attempt event.Attempt
	publish func(context.Context, event.Event) error

	published int64 // the offset up to which all is published
}

// during follows the file for as long as the job runs, and to its end after
// that, so that an interrupted job's last steps are in the history too.
func (f *follower) during(ctx context.Context, job func() error) error {
	ended := make(chan error)
	go func() { ended <- job() }()
	for {
		select {
		case <-time.After(time.Second):
			_ = f.pass(ctx) // the job goes on while the bus is down; the next pass catches up
		case err := <-ended:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			err = errors.Join(err, f.pass(last))
			cancel()
			return err
		}
	}
}

type progressLine struct {
	Kind string `json:"kind"`
	event.Step
	Device    string `json:"device"`
	Precision string `json:"precision"`
	Bytes     int64  `json:"bytes"`
}

// pass publishes the whole lines that are new, with runs of steps as one event.
func (f *follower) pass(ctx context.Context) error {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()

	read := f.published
	var steps []event.Step
	flush := func() error {
		if len(steps) > 0 {
			if err := f.publish(ctx, event.TrainStepped{Attempt: f.attempt, Steps: steps}); err != nil {
				return err
			}
		}
		steps, f.published = nil, read
		return nil
	}
	for lines := bufio.NewReader(io.NewSectionReader(file, read, math.MaxInt64-read)); ; {
		text, err := lines.ReadBytes('\n')
		if err != nil {
			return flush()
		}
		var line progressLine
		if err := json.Unmarshal(text, &line); err != nil {
			return fmt.Errorf("%s at byte %d: %w", f.path, read, err)
		}
		if line.Kind != "step" || len(steps) == stepsPerEvent {
			if err := flush(); err != nil {
				return err
			}
		}
		switch step := line.Step.Step; line.Kind {
		case "step":
			steps = append(steps, line.Step)
		case "start":
			err = f.publish(ctx, event.TrainStarted{Attempt: f.attempt, Step: step, Device: line.Device, Precision: line.Precision})
		case "validation":
			err = f.publish(ctx, event.TrainValidated{Attempt: f.attempt, Step: step, Loss: line.Loss})
		case "checkpoint":
			err = f.publish(ctx, event.CheckpointSaved{Attempt: f.attempt, Step: step, Bytes: line.Bytes, Seconds: line.Seconds})
		}
		if err != nil {
			return err
		}
		read += int64(len(text))
	}
}
