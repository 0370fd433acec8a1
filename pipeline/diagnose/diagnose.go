// Package diagnose finds the first cause of a failure in logs of any size.
package diagnose

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"nuruk/schemas/failure"
)

const (
	longestLine = 64 << 10 // a longer one is read in parts
	// survived is how many training steps must follow an error to show that it was not fatal.
	// A log buffer may hold a few dozen steps.
	survived = 100
)

// A Reader takes the logs of one job: its own first, and then the kernels'.
type Reader struct {
	rules   []rule
	nodes   map[int]string // by rank
	best    finding
	since   int  // the steps since best
	closing bool // ranks are being killed because one failed
	stepped bool // some log shows a training step
	// optional counts the tracebacks of optional imports whose exceptions are yet to come. Ranks' lines are mixed.
	optional int

	lastHost string // in torchrun's summary
}

type finding struct {
	*rule
	text, at, node string
	rank           int
}

// NewReader returns one that has found nothing yet.
func NewReader() *Reader {
	return &Reader{rules: rules(), nodes: map[int]string{}, best: finding{rule: &rule{}}}
}

// Read takes a log. node is the one that all its lines come from, or empty.
func (r *Reader) Read(log io.Reader, name, node string) error {
	lines := bufio.NewReaderSize(log, longestLine)
	for number := 1; ; {
		text, err := lines.ReadSlice('\n')
		for part := range strings.SplitSeq(string(text), "\r") { // progress bars
			if r.take(part, node) {
				r.best.at = fmt.Sprintf("%s:%d", name, number)
			}
		}
		switch {
		case err == nil:
			number++
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return fmt.Errorf("read %s at line %d: %w", name, number, err)
		}
	}
}

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
	// Before an exception's name may stand labels such as "12: ", "gpu01: " and "[rank3]: ".
	exception = regexp.MustCompile(
		`^\s*(?:\[[^\]]*\]:?\s*|\([^)]*\)\s+|[\w.:-]*\d[\w.:-]*:?\s+)*(?:[a-zA-Z_]\w*\.)*(\w*(?:Error|Exception))(?::|\s*$)`)
	tolerated = regexp.MustCompile(
		`\w+warning: |\bnccl info\b|\bretrying\b|will retry|falling back|\bignored?\b|\bignoring\b|\bsuccessfully\b`)
)

// take considers a line as the cause, and reports whether it is the best candidate so far.
func (r *Reader) take(text, node string) bool {
	if strings.Contains(text, "\x1b") {
		text = colour.ReplaceAllString(text, "")
	}
	line := strings.ToLower(text)
	if nanSteps(line) {
		line = "loss: nan"
	} else if isStep(line) {
		// An error before the first step was not fatal, since the job went on to start.
		r.since++
		if r.best.weight <= hint || r.since > survived || !r.stepped && r.best.class == failure.UserError {
			r.best, r.closing = finding{rule: &rule{}}, false
		}
		r.stepped = true
		return false
	}
	if r.isOptionalImport(text) {
		return false
	}
	r.learn(text)
	found := r.match(text, line)
	wasClosing := r.closing
	r.closing = r.closing || strings.Contains(line, "*** step ") || strings.Contains(line, "terminating step") ||
		strings.Contains(line, "terminating job step")
	switch best := r.best.weight; {
	case found == nil || found.weight <= best:
		return false
	case found.weight == ending && best >= stall:
		return false
	case wasClosing && found.weight == stall && found.class == failure.Unknown && strings.Contains(line, "kill"):
		return false
	}
	r.best, r.since = finding{rule: found, text: text, node: cmp.Or(node, nodeIn(text)), rank: rankIn(text)}, 0
	return true
}

// isOptionalImport reports whether a line begins or ends a traceback that Megatron-Bridge logs before it goes on.
func (r *Reader) isOptionalImport(text string) bool {
	switch {
	case strings.Contains(text, "Import of ") && strings.Contains(text, " failed with: Traceback"):
		r.optional++
	case r.optional > 0 && importError.MatchString(text):
		r.optional--
	default:
		return false
	}
	return true
}

var importError = regexp.MustCompile(`\b(Import|ModuleNotFound|Attribute)Error: `)

func (r *Reader) match(text, line string) *rule {
	if found, isXid := xidRule(line); isXid {
		return found
	}
	for i := range r.rules {
		if found := &r.rules[i]; found.matches(line) {
			if found.weight < ending && tolerated.MatchString(line) {
				return nil
			}
			return found
		}
	}
	if strings.Contains(text, "Error") || strings.Contains(text, "Exception") {
		if match := exception.FindStringSubmatch(text); match != nil {
			return exceptionRule(match[1])
		}
	}
	if strings.TrimSpace(text) == "Killed" {
		return &rule{stall, failure.Unknown, failure.Retry, "", nil}
	}
	return nil
}

// nanSteps reports whether Megatron counts any in a line of progress.
func nanSteps(line string) bool {
	_, count, found := strings.Cut(line, "number of nan iterations:")
	return found && strings.IndexAny(strings.TrimSpace(count), "123456789") == 0
}

// isStep looks for a loss that is a number.
func isStep(line string) bool {
	for _, label := range []string{"loss: ", "loss': ", "loss="} {
		if _, rest, found := strings.Cut(line, label); found {
			rest = strings.TrimLeft(rest, " '")
			return rest != "" && rest[0] >= '0' && rest[0] <= '9' && len(line) < 2000 && !strings.Contains(line, "error") &&
				!strings.Contains(line, "norm: nan")
		}
	}
	return false
}

var stepNumber = regexp.MustCompile(`(?i)\b(?:iteration|step)[ =:]+(\d+)`)

// Diagnosis returns the class none if the logs tell of no failure.
func (r *Reader) Diagnosis() failure.Diagnosis {
	best := r.best
	if best.weight == 0 {
		return failure.Diagnosis{Class: failure.None, Action: failure.Nothing}
	}
	evidence := fmt.Sprintf("%.400s", strings.ToValidUTF8(strings.TrimSpace(best.text), "?"))
	d := failure.Diagnosis{Class: best.class, Evidence: evidence, At: best.at, Action: best.action, Advice: best.advice}
	if d.Class == failure.NaNLoss { // every rank sees the same loss, so only a line that names a node counts
		d.Node = best.node
	} else if !nowhere(best.rule) {
		d.Node = cmp.Or(best.node, r.nodes[best.rank])
	}
	if match := stepNumber.FindStringSubmatch(best.text); match != nil && d.Class == failure.NaNLoss {
		d.Step, _ = strconv.Atoi(match[1])
	}
	return d
}

// Message diagnoses an error's text, which is known to be a failure.
func Message(text string) failure.Diagnosis {
	r := NewReader()
	_ = r.Read(strings.NewReader(text), "", "")
	if d := r.Diagnosis(); d.Class != failure.None {
		return d
	}
	return failure.Diagnosis{Class: failure.Unknown, Action: failure.Retry}
}
