package prose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/schemas/shard"
)

const (
	// LeastPassage is the size, in characters, below which a passage that does not fit is not split again.
	LeastPassage = 200

	tries = 3
	// atOnce is how many passages of a document are in flight together. More
	// would finish a book sooner, and waste more on one that is dropped.
	atOnce = 64

	tooLong = "too_long"
)

// A Rejection is why a reply cannot be trained on.
type Rejection struct{ Reason, Detail, reply string }

func (r *Rejection) Error() string { return r.Detail }

// Reject returns a rejection with a formatted detail.
func Reject(reason, format string, args ...any) *Rejection {
	return &Rejection{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// CheckFinish rejects a reply that the model did not bring to its end.
func CheckFinish(source string, reply llm.Reply) *Rejection {
	switch {
	case reply.Finish == llm.Unanswerable:
		return Reject("unanswerable", "servers that answer other requests fail on this one")
	case reply.Finish == llm.Length && Looping(source, reply.Text):
		return Reject("loop", "the reply repeats itself until it runs out of tokens")
	case reply.Finish == llm.Length || reply.Finish == llm.Overflow:
		return Reject(tooLong, "the request or the reply did not fit (%s)", reply.Finish)
	case reply.Finish != llm.Stop:
		return Reject("unfinished", "the reply ended with %q", reply.Finish)
	}
	return nil
}

// A Writer has a model write a new text for a document, a passage at a time.
type Writer struct {
	// Kind is that of the stage. It comes before the reason of each drop.
	Kind        string
	PassageSize int
	// Separator is put between the new passages. Without one they keep the white space of the old.
	Separator string
	// Request is the first for each passage, less the text. Its MaxTokens is added to an allowance for the passage's size.
	Request llm.Request
	// Read returns the new passage in a reply, if the reply passes the checks.
	Read func(source string, reply llm.Reply) (string, *Rejection)
}

// Write keeps a document only if every passage of it passes the checks.
func (w Writer) Write(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	text, err := w.passages(ctx, ask, Split(doc.Text, w.PassageSize), false)
	if rejected, ok := errors.AsType[*Rejection](err); ok {
		drop := shard.Drop{Ref: doc.Ref, Reason: w.Kind + "_" + rejected.Reason, Detail: rejected.Detail, Reply: rejected.reply}
		return shard.Verdict{Drop: drop}, nil
	}
	return shard.Verdict{Keep: shard.Document{Ref: doc.Ref, Text: text}}, err
}

// PromptTokens returns about how many the requests for a text have, if no passage is tried twice.
func (w Writer) PromptTokens(text string) (tokens int64) {
	for _, passage := range Split(text, w.PassageSize) {
		if Measure(passage).Letters > 0 {
			tokens += llm.Guess(w.Request.Instructions) + llm.Guess(passage)
		}
	}
	return tokens
}

// passages returns the new passages, joined, or the error of the first passage that has one.
func (w Writer) passages(ctx context.Context, ask llm.Ask, passages []string, again bool) (string, error) {
	var all []string
	for batch := range slices.Chunk(passages, atOnce) {
		written, errs := make([]string, len(batch)), make([]error, len(batch))
		var group sync.WaitGroup
		for i, passage := range batch {
			group.Go(func() { written[i], errs[i] = w.passage(ctx, ask, passage, again) })
		}
		group.Wait()
		if err := cmp.Or(errs...); err != nil {
			return "", err
		}
		all = append(all, written...)
	}
	return strings.Join(slices.DeleteFunc(all, func(passage string) bool { return passage == "" }), w.Separator), nil
}

// passage returns the new text of one. again marks a part of a passage that was too long.
func (w Writer) passage(ctx context.Context, ask llm.Ask, passage string, again bool) (string, error) {
	source := strings.TrimSpace(passage)
	if Measure(source).Letters == 0 { // only code, formulas or numbers
		return w.inPlaceOf(passage, source), nil
	}
	size := utf8.RuneCountInString(source)
	var rejected *Rejection
	for try := range tries {
		request := w.Request
		request.Text, request.Try, request.Careful = source, try, again || try > 0
		// One token for each character is more than twice the usual need, and ends a loop soon.
		// Two for each leave room for Korean even with a token per byte.
		request.MaxTokens += size
		if request.Careful {
			request.MaxTokens += size
		}
		reading := reader{read: w.Read, source: source}
		request.Check = reading.check
		reply, err := ask(ctx, request)
		if err != nil {
			return "", err
		}
		if reading.check(reply) == "" {
			return w.inPlaceOf(passage, reading.written), nil
		}
		switch rejected = reading.rejected; {
		case rejected.Reason == tooLong && size >= LeastPassage:
			return w.passages(ctx, ask, Split(passage, size*2/3), true)
		case reply.Finish == llm.Unanswerable:
			return "", rejected
		}
	}
	return "", rejected
}

func (w Writer) inPlaceOf(passage, written string) string {
	if w.Separator != "" {
		return written
	}
	before, after, _ := strings.Cut(passage, strings.TrimSpace(passage))
	return before + written + after
}

// A reader checks replies to one request, and remembers the last, so that none is checked twice.
type reader struct {
	read   func(source string, reply llm.Reply) (string, *Rejection)
	source string

	reply    llm.Reply
	written  string
	rejected *Rejection
}

func (r *reader) check(reply llm.Reply) (reason string) {
	if reply != r.reply {
		r.reply = reply
		r.written, r.rejected = r.read(r.source, reply)
	}
	if r.rejected == nil {
		return ""
	}
	r.rejected.reply = reply.Text
	return r.rejected.Reason
}
