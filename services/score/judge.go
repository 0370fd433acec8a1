package score

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

const (
	excerptSize  = 4000 // the most characters that are judged
	leastExcerpt = 200
	replyTokens  = 256 // doubled once, if that is too few
	tries        = 3
)

// A judge is the stage's resolved settings.
type judge struct {
	By      string                `json:"by"`
	Rubrics map[string]run.Rubric `json:"rubrics"`
}

// AskAbout implements [stage.Asker].
func (j judge) AskAbout(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	score, err := j.document(ctx, ask, doc)
	return shard.Verdict{Score: &score}, err
}

// document leaves the score nil if no reply can be read: that is not a zero.
func (j judge) document(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Score, error) {
	rubric := run.Threshold(j).RubricFor(doc.Ref)
	score := shard.Score{Ref: doc.Ref, Rubric: rubric.Name, Characters: utf8.RuneCountInString(doc.Text)}
	size := min(excerptSize, score.Characters)
	request := llm.Request{Instructions: rubric.Prompt, MaxTokens: replyTokens}
	request.Check = func(reply llm.Reply) string {
		_, reason := read(rubric.Scale, reply, request.Text)
		return reason
	}
	for ; request.Try < tries; request.Careful = true {
		request.Text = excerpt(doc.Text, size)
		reply, err := ask(ctx, request)
		if err != nil {
			return score, err
		}
		score.Score, _ = read(rubric.Scale, reply, request.Text)
		score.Reply = cmp.Or(reply.Text, "("+string(reply.Finish)+")")
		switch {
		case score.Score != nil || reply.Finish == llm.Unanswerable:
			return score, nil
		case reply.Finish == llm.Overflow && size > leastExcerpt:
			size /= 2
		case reply.Finish == llm.Length && request.MaxTokens > replyTokens: // it was asked for a few sentences
			return score, nil
		case reply.Finish == llm.Length:
			request.Try, request.MaxTokens = request.Try+1, 2*replyTokens
		default:
			request.Try++
		}
	}
	return score, nil
}

// excerpt takes size characters of a longer text: half from its start, a
// quarter from its middle and a quarter from its end.
func excerpt(text string, size int) string {
	if utf8.RuneCountInString(text) <= size {
		return text
	}
	const gap = "\n[…]\n"
	all := []rune(text)
	head, quarter := size/2, size/4
	middle := (head + len(all) - 2*quarter) / 2
	return string(all[:head]) + gap + string(all[middle:middle+quarter]) + gap + string(all[len(all)-quarter:])
}

// read returns the score in a reply, or why it has none.
func read(scale string, reply llm.Reply, text string) (score *int, reason string) {
	n, ok := parse(scale, reply.Text)
	switch {
	case reply.Finish != llm.Stop:
		return nil, string(reply.Finish)
	case !ok:
		return nil, "form"
	case echoes(reply.Text, text):
		return nil, "echo"
	}
	return &n, ""
}

// Estimate returns about what it costs to score a document, if the first reply is readable.
func (j judge) Estimate(doc shard.Document) (llm.Tokens, string) {
	const reasonTokens = 80
	return llm.Tokens{
		Prompt:     llm.Guess(run.Threshold(j).RubricFor(doc.Ref).Prompt) + llm.Guess(excerpt(doc.Text, excerptSize)),
		Completion: reasonTokens,
	}, doc.Text
}

// echoes reports a reply that only copies the document, whose last line is then
// the document's claim and not the judge's.
func echoes(reply, text string) bool {
	return strings.Contains(reply, "\n") && strings.Contains(text, reply)
}

var (
	emphasis    = strings.NewReplacer("*", "", "_", "", "`", "", "#", "")
	scoreLine   = regexp.MustCompile(`(?i)(?:^|[.!?] )\s*(?:educational )?score\s*[:：]\s*([0-5])\s*(?:/\s*5)?\s*점?\.?$`)
	qualityLine = regexp.MustCompile(`(?i)(?:^|[.!?] )\s*quality\s*[:：]\s*(high|low)\.?$`)
)

// parse reads the last line alone, so a score that the reason quotes does not count.
func parse(scale, reply string) (score int, ok bool) {
	reply = strings.TrimSpace(emphasis.Replace(reply))
	last := reply[strings.LastIndexByte(reply, '\n')+1:]
	if scale == "news" {
		match := qualityLine.FindStringSubmatch(last)
		if match != nil && strings.EqualFold(match[1], "high") {
			score = 1
		}
		return score, match != nil
	}
	if match := scoreLine.FindStringSubmatch(last); match != nil {
		return int(match[1][0] - '0'), true
	}
	return 0, false
}
