package translate

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

const (
	passageSize = 3000 // the most characters to send at once
	leastSplit  = 200  // a shorter passage that does not fit is not split again
	tries       = 2
)

type translator struct{ *run.Translate }

// document keeps a document only if every passage of it passes the checks.
func (t translator) document(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	text, err := t.passages(ctx, ask, split(doc.Text, passageSize))
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return shard.Verdict{Drop: shard.Drop{Ref: doc.Ref, Reason: "translate_" + rejected.reason, Detail: rejected.detail, Reply: rejected.reply}}, nil
	}
	return shard.Verdict{Keep: shard.Document{Ref: doc.Ref, Text: text}}, err
}

// passages joins the translations with the source's own white space.
func (t translator) passages(ctx context.Context, ask llm.Ask, passages []string) (string, error) {
	var out strings.Builder
	for _, passage := range passages {
		source := strings.TrimSpace(passage)
		if !strings.ContainsFunc(prose(source), unicode.IsLetter) {
			out.WriteString(passage) // only code, formulas or numbers
			continue
		}
		translation, err := t.passage(ctx, ask, source)
		if err != nil {
			return "", err
		}
		out.WriteString(strings.Replace(passage, source, translation, 1))
	}
	return out.String(), nil
}

func (t translator) passage(ctx context.Context, ask llm.Ask, source string) (string, error) {
	size := utf8.RuneCountInString(source)
	var rejected *rejection
	for try := range tries {
		// Two tokens a character is room for Korean even with a token per byte.
		reply, err := ask(ctx, llm.Request{Instructions: t.Prompt, Text: source, MaxTokens: 64 + 2*size, Try: try})
		if err != nil {
			return "", err
		}
		var translation string
		if translation, rejected = read(source, reply, t.To); rejected == nil {
			return translation, nil
		}
		rejected.reply = reply.Text
		if rejected.reason == tooLong && size >= leastSplit {
			return t.passages(ctx, ask, split(source, size*2/3))
		}
	}
	return "", rejected
}

// read returns the translation in a reply, if it passes the checks.
func read(source string, reply llm.Reply, to string) (string, *rejection) {
	switch {
	case reply.Finish == llm.Length && loops(reply.Text) && !loops(source):
		return "", reject("loop", "the reply repeats itself until it runs out of tokens")
	case reply.Finish == llm.Length || reply.Finish == llm.Overflow:
		return "", reject(tooLong, "the request or the reply did not fit (%s)", reply.Finish)
	case reply.Finish != llm.Stop:
		return "", reject("unfinished", "the reply ended with %q", reply.Finish)
	}
	tagged := translatedTags.FindStringSubmatch(reply.Text)
	if tagged == nil {
		return "", reject("form", "the reply has no <translated>...</translated>")
	}
	translation := strings.TrimSpace(tagged[1])
	return translation, check(source, translation, to)
}
