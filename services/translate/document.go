package translate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/schemas/shard"
)

const (
	leastSplit = 200 // a shorter passage that does not fit is not split again
	tries      = 3
	// atOnce is how many passages of a document are in flight together. More
	// would finish a book sooner, and waste more on one that is dropped.
	atOnce = 64

	tooLong = "too_long"
)

// A translator is the stage's resolved settings.
type translator struct {
	To          string `json:"to"`
	Prompt      string `json:"prompt"`
	PassageSize int    `json:"passage_size"`
}

// AskAbout keeps a document only if every passage of it passes the checks.
func (t translator) AskAbout(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	text, err := t.passages(ctx, ask, split(doc.Text, t.PassageSize), false)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return shard.Verdict{
			Drop: shard.Drop{Ref: doc.Ref, Reason: "translate_" + rejected.reason, Detail: rejected.detail, Reply: rejected.reply},
		}, nil
	}
	return shard.Verdict{Keep: shard.Document{Ref: doc.Ref, Text: text}}, err
}

// passages returns the translations, joined, or the error of the first passage that has one.
func (t translator) passages(ctx context.Context, ask llm.Ask, passages []string, again bool) (string, error) {
	var all []string
	for batch := range slices.Chunk(passages, atOnce) {
		translations, errs := make([]string, len(batch)), make([]error, len(batch))
		var group sync.WaitGroup
		for i, passage := range batch {
			group.Go(func() { translations[i], errs[i] = t.passage(ctx, ask, passage, again) })
		}
		group.Wait()
		if err := cmp.Or(errs...); err != nil {
			return "", err
		}
		all = append(all, translations...)
	}
	return strings.Join(all, ""), nil
}

// passage translates one passage,
// and keeps the white space around it. again marks a part of a passage that was too long.
func (t translator) passage(ctx context.Context, ask llm.Ask, passage string, again bool) (string, error) {
	source := strings.TrimSpace(passage)
	if measure(source).letters == 0 {
		return passage, nil // only code, formulas or numbers
	}
	size := utf8.RuneCountInString(source)
	var rejected *rejection
	for try := range tries {
		request := llm.Request{Instructions: t.Prompt, Text: source, Try: try, Careful: again || try > 0}
		// One token for each character is more than twice the usual need, and ends a loop soon.
		// Two for each leave room for Korean even with a token per byte.
		request.MaxTokens = 64 + size
		if request.Careful {
			request.MaxTokens += size
		}
		reading := reader{source: source, to: t.To}
		request.Check = reading.check
		reply, err := ask(ctx, request)
		if err != nil {
			return "", err
		}
		if reading.check(reply) == "" {
			return replaceInside(passage, source, reading.translation), nil
		}
		switch rejected = reading.rejected; {
		case rejected.reason == tooLong && size >= leastSplit:
			return t.passages(ctx, ask, split(passage, size*2/3), true)
		case reply.Finish == llm.Unanswerable:
			return "", rejected
		}
	}
	return "", rejected
}

func replaceInside(passage, source, translation string) string {
	before, after, _ := strings.Cut(passage, source)
	return before + translation + after
}
