package program

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/infra/unorm"
	"nuruk/pipeline/worker"
	"nuruk/schemas/shard"
)

// This file speaks to a program in JSON lines.

// longestLine leaves room for the longest document that ingest reads, with every character escaped.
const longestLine = 400 << 20

// A request is a line of the program's input.
type request struct {
	ID       string         `json:"id"`
	Text     string         `json:"text"`
	Metadata shard.Metadata `json:"metadata"`
}

// An answer is a line of its output. An empty one keeps the document as it is.
type answer struct {
	// ID lets a program write back the line that it was given, with changes.
	ID       *string        `json:"id"`
	Drop     *string        `json:"drop"`
	Text     *string        `json:"text"`
	Score    *float64       `json:"score"`
	Metadata shard.Metadata `json:"metadata"`
}

// converse writes and reads at the same time, so that the program may answer whenever it likes.
func converse(ctx context.Context, p *process, docs []shard.Document, timeout time.Duration) ([]shard.Verdict, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("read and answered nothing for its timeout of %s", timeout)) })
	defer silence.Stop()
	progress := func() { silence.Reset(timeout) }
	defer context.AfterFunc(ctx, func() { _ = p.stdout.Close() })()

	go send(p.stdin, docs, progress)
	verdicts, err := receive(p.stdout, docs, progress)
	if err == nil {
		select {
		case <-p.exited:
		case <-ctx.Done():
		}
	}

	place := fmt.Sprintf("after it had answered all %d documents", len(docs))
	if n := len(verdicts); n < len(docs) {
		place = fmt.Sprintf("at %s, which is document %d of %d and the first without an answer", docs[n].Ref, n+1, len(docs))
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w, %s", context.Cause(ctx), place)
	case err != nil:
		return nil, worker.Permanent(fmt.Errorf("%w, %s", err, place))
	case p.status != nil:
		return nil, fmt.Errorf("ended with %w %s", p.status, place)
	case len(verdicts) < len(docs):
		return nil, worker.Permanent(fmt.Errorf("wrote too few lines, and ended %s", place))
	}
	return verdicts, nil
}

// send stops at the first error. A program that reads no further shows that in its answers or its exit.
func send(stdin io.WriteCloser, docs []shard.Document, progress func()) {
	defer stdin.Close()
	buffered := bufio.NewWriterSize(stdin, 64<<10)
	// Some readers end a line at U+2028 and U+2029, which the option for JavaScript escapes.
	lines := jsontext.NewEncoder(buffered, json.Deterministic(true), jsontext.EscapeForJS(true))
	for _, doc := range docs {
		if json.MarshalEncode(lines, request{doc.Name(), doc.Text, doc.Metadata}) != nil {
			return
		}
		progress()
	}
	_ = buffered.Flush()
}

// receive returns the verdicts up to the end of the output, or up to a line that is no answer.
func receive(stdout io.Reader, docs []shard.Document, progress func()) (verdicts []shard.Verdict, err error) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 64<<10), longestLine)
	lines.Split(wholeLines)
	for lines.Scan() {
		if len(verdicts) == len(docs) {
			return verdicts, fmt.Errorf("wrote a line too many, %.200q", lines.Bytes())
		}
		verdict, err := verdictOf(docs[len(verdicts)], lines.Bytes())
		if err != nil {
			return verdicts, fmt.Errorf("wrote %.200q, which is no answer (%w)", lines.Bytes(), err)
		}
		verdicts = append(verdicts, verdict)
		progress()
	}
	if err := lines.Err(); err != nil {
		return verdicts, fmt.Errorf("wrote a line that cannot be read (%w)", err)
	}
	return verdicts, nil
}

// wholeLines leaves out half a line at the end, so that a program which was killed is not blamed for its output.
func wholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	return bufio.ScanLines(data, atEOF && jsontext.Value(data).IsValid())
}

func verdictOf(doc shard.Document, line []byte) (v shard.Verdict, err error) {
	var a *answer
	switch err := json.Unmarshal(line, &a, json.RejectUnknownMembers(true)); {
	case err != nil:
		return v, err
	case a == nil:
		return v, errors.New("{} keeps a document")
	case a.ID != nil && *a.ID != doc.Name():
		return v, fmt.Errorf("the next document's id is %q", doc.Name())
	case a.Drop != nil && *a.Drop == "":
		return v, errors.New("drop needs a reason")
	case a.Drop != nil:
		return shard.Verdict{Drop: dropFor(doc.Ref, *a.Drop)}, nil
	}
	if a.Text != nil {
		doc.Text = unorm.Text(*a.Text)
	}
	if strings.TrimSpace(doc.Text) == "" {
		return shard.Verdict{Drop: shard.Drop{Ref: doc.Ref, Reason: "empty", Detail: "the program left no text"}}, nil
	}
	doc.Metadata = merged(doc.Metadata, a.Metadata)
	v.Keep = doc
	if a.Score != nil {
		v.Score = shard.ScoreOf(doc, name, *a.Score)
	}
	return v, nil
}

// merged sets the fields that a program gave, and removes those that it gave as null.
func merged(old, given shard.Metadata) shard.Metadata {
	all := shard.Metadata{}
	maps.Copy(all, old)
	for field, value := range given {
		if all[field] = value; value.Kind() == 'n' {
			delete(all, field)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// label matches a reason that is fit to be counted by. One with a figure in it would differ for each document.
var label = regexp.MustCompile(`^(?:[\pL_]\d?|[ -]){1,40}$`)

// dropFor keeps a reason from passing for one that nuruk acts on, and the counts from having a reason for each document.
func dropFor(ref shard.Ref, reason string) shard.Drop {
	if !label.MatchString(reason) || slices.Contains([]string{shard.Unreadable, shard.NotData, shard.Stopped, "kept"}, reason) {
		return shard.Drop{Ref: ref, Reason: name, Detail: reason}
	}
	return shard.Drop{Ref: ref, Reason: reason, Detail: "the program dropped it"}
}
