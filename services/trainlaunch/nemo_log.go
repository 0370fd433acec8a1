package trainlaunch

import (
	"bufio"
	"cmp"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"nuruk/pipeline/jobs"
	"nuruk/schemas/run"
)

// The last rank prints all three, so they come in order.
var (
	stepLine       = regexp.MustCompile(`\] iteration\s+(\d+)/\s*\d+ \|`)
	validationLine = regexp.MustCompile(`validation loss at iteration (\d+)[^|]*\|`)
	savedLine      = regexp.MustCompile(`save-checkpoint \.+: \(?(?:[\d.]+, )?([\d.]+)`) // the least and most of the ranks, in ms
)

// parse reads a line of Megatron's log.
func (n nemo) parse(line []byte, lastStep int) (p progressLine) {
	text := string(line)
	if match := stepLine.FindStringSubmatch(text); match != nil {
		fields := numbers(text)
		if fields["number of skipped iterations"] > 0 && fields["number of nan iterations"] == 0 {
			return p
		}
		p.Kind, p.LR, p.GradNorm = "step", fields["learning rate"], fields["grad norm"]
		p.Seconds = fields["elapsed time per iteration (ms)"] / 1000
		p.Step.Step, _ = strconv.Atoi(match[1])
		loss, has := fields["lm loss"]
		p.Loss, p.NaN = loss, !has
	} else if match := validationLine.FindStringSubmatch(text); match != nil {
		if loss, has := numbers(text)["lm loss value"]; has {
			p.Kind, p.Loss = "validation", loss
			p.Step.Step, _ = strconv.Atoi(match[1])
		}
	} else if match := savedLine.FindStringSubmatch(text); match != nil {
		milliseconds, _ := strconv.ParseFloat(match[1], 64)
		p.Kind, p.Step.Step, p.Seconds, p.Bytes = "checkpoint", lastStep, milliseconds/1000, sizeOf(n.checkpoint(lastStep))
	}
	return p
}

// numbers returns a line's finite "name: value" fields, which come and go between versions.
func numbers(line string) map[string]float64 {
	fields := map[string]float64{}
	for field := range strings.SplitSeq(line, "|") {
		name, text, _ := strings.Cut(field, ":")
		if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
			fields[strings.TrimSpace(name)] = value
		}
	}
	return fields
}

// sizeOf is 0 for a checkpoint that has been removed since.
func sizeOf(folder string) (size int64) {
	_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size
}

// summary reads every attempt's log, since Megatron's checkpoints keep no losses.
func (n nemo) summary() (run.TrainSummary, error) {
	s := run.TrainSummary{Steps: n.Training.Steps, Parameters: n.Training.Model.Parameters()}
	for _, attempt := range stepsIn(filepath.Join(n.folder, "attempts"), "%d") {
		log, err := os.Open(filepath.Join(attemptDir(n.folder, attempt), jobs.LogFile))
		if err != nil {
			continue // it never started
		}
		for lines := bufio.NewReader(log); err == nil; {
			var text []byte
			text, err = lines.ReadBytes('\n')
			if p := n.parse(text, 0); p.Kind == "step" && !p.NaN {
				s.FirstLoss, s.LastLoss = cmp.Or(s.FirstLoss, p.Loss), p.Loss
			} else if p.Kind == "validation" {
				s.FirstValidationLoss, s.LastValidationLoss = cmp.Or(s.FirstValidationLoss, p.Loss), p.Loss
			}
		}
		log.Close()
	}
	return s, nil
}
