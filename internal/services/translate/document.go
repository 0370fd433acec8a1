package translate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"nuruk/internal/infra/llm"
	"nuruk/internal/schemas/run"
	"nuruk/internal/schemas/shard"
)

const (
	leastSplit = 200 // a shorter passage that does not fit is not split again
	tries      = 3
	// atOnce is how many passages of a document are in flight together. More
	// would finish a book sooner, and waste more on one that is dropped.
	atOnce = 64

	tooLong = "too_long"
)

type translator struct{ *run.Translate }

// document keeps a document only if every passage of it passes the checks.
func (t translator) document(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	text, err := t.passages(ctx, ask, split(doc.Text, t.PassageSize), false)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return shard.Verdict{Drop: shard.Drop{Ref: doc.Ref, Reason: "translate_" + rejected.reason, Detail: rejected.detail, Reply: rejected.reply}}, nil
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

// passage keeps the white space around the source. again says that it is part of one that did not fit.
func (t translator) passage(ctx context.Context, ask llm.Ask, passage string, again bool) (string, error) {
	source := strings.TrimSpace(passage)
	if measure(source).letters == 0 {
		return passage, nil // only code, formulas or numbers
	}
	size := utf8.RuneCountInString(source)
	var rejected *rejection
	for try := range tries {
		request := llm.Request{Instructions: t.Prompt, Text: source, Try: try, Careful: again || try > 0}
		// A token a character is more than twice the usual need, and ends a loop
		// soon. Two are room for Korean even with a token per byte.
		if request.MaxTokens = 64 + size; request.Careful {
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

// A reader checks replies to one request, and remembers the last, so that none is checked twice.
type reader struct {
	source, to string

	reply       llm.Reply
	translation string
	rejected    *rejection
}

func (r *reader) check(reply llm.Reply) (reason string) {
	if reply != r.reply {
		r.reply = reply
		r.translation, r.rejected = read(r.source, reply, r.to)
	}
	if r.rejected == nil {
		return ""
	}
	r.rejected.reply = reply.Text
	return r.rejected.reason
}

// read returns the translation in a reply, if it passes the checks.
func read(source string, reply llm.Reply, to string) (string, *rejection) {
	switch {
	case reply.Finish == llm.Unanswerable:
		return "", reject("unanswerable", "servers that answer other requests fail on this one")
	case reply.Finish == llm.Length && looping(source, reply.Text):
		return "", reject("loop", "the reply repeats itself until it runs out of tokens")
	case reply.Finish == llm.Length || reply.Finish == llm.Overflow:
		return "", reject(tooLong, "the request or the reply did not fit (%s)", reply.Finish)
	case reply.Finish != llm.Stop:
		return "", reject("unfinished", "the reply ended with %q", reply.Finish)
	}
	const opening, closing = "<translated>", "</translated>"
	openings, closings := indexAll(reply.Text, opening), indexAll(reply.Text, closing)
	if len(openings) == 0 || len(closings) != 1+len(indexAll(source, closing)) || closings[len(closings)-1] < openings[0] {
		return "", reject("form", "the reply is not one <translated>...</translated>")
	}
	translation := strings.TrimSpace(reply.Text[openings[0]+len(opening) : closings[len(closings)-1]])
	return translation, check(source, translation, to)
}

// indexAll returns where a tag is, in either letter case.
func indexAll(s, tag string) (places []int) {
	for at := range max(len(s)-len(tag)+1, 0) {
		if s[at] == '<' && strings.EqualFold(s[at:at+len(tag)], tag) {
			places = append(places, at)
		}
	}
	return places
}

// Estimate returns about what it costs to translate a text, if no passage is
// tried twice, and a stand-in of the translation's size and script.
func Estimate(settings *run.Translate, text string) (tokens llm.Tokens, translation string) {
	// On news, Korean has 0.53 times the characters of English, and seven in ten are Hangul.
	word, ratio := "가나다 라마바사  ", 0.53
	if settings.To == "en" {
		word, ratio = "some words", 1/ratio
	}
	for _, passage := range split(text, settings.PassageSize) {
		if measure(passage).letters > 0 {
			tokens.Prompt += llm.Guess(settings.Prompt) + llm.Guess(passage)
		}
	}
	translation = strings.Repeat(word, 1+int(ratio*float64(utf8.RuneCountInString(text))/10))
	tokens.Completion = llm.Guess(translation)
	return tokens, translation
}
