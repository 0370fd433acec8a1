package score

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

const (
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
	size := min(prose.ExcerptSize, score.Characters)
	request := llm.Request{Instructions: rubric.Prompt, MaxTokens: replyTokens}
	request.Check = func(reply llm.Reply) string {
		_, reason := read(rubric, reply, request.Text)
		return reason
	}
	for ; request.Try < tries; request.Careful = true {
		request.Text = shown(rubric, doc, size)
		reply, err := ask(ctx, request)
		if err != nil {
			return score, err
		}
		score.Score, _ = read(rubric, reply, request.Text)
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

// shown returns what the judge is given of a document, when it is to see size characters of the text.
// A source is shortened in the same proportion as its translation.
func shown(rubric run.Rubric, doc shard.Document, size int) string {
	text := prose.Excerpt(doc.Text, size)
	if rubric.Scale != translation {
		return text
	}
	share := float64(size) / float64(utf8.RuneCountInString(doc.Text))
	source := prose.Excerpt(doc.Original, int(share*float64(utf8.RuneCountInString(doc.Original))))
	return fmt.Sprintf("<source>\n%s\n</source>\n<translation>\n%s\n</translation>", untagged(source), untagged(text))
}

var ownTag = regexp.MustCompile(`(?i)<(/?(?:source|translation)>)`)

// untagged breaks the tags in a text with a zero-width space, so that it cannot end its part of the request.
func untagged(text string) string { return ownTag.ReplaceAllString(text, "<\u200b$1") }

// read returns the score in a reply, or why it has none.
func read(rubric run.Rubric, reply llm.Reply, text string) (score *float64, reason string) {
	n, ok := parse(rubric, reply.Text)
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
	rubric := run.Threshold(j).RubricFor(doc.Ref)
	prompt := llm.Guess(rubric.Prompt) + llm.Guess(shown(rubric, doc, prose.ExcerptSize))
	return llm.Tokens{Prompt: prompt, Completion: reasonTokens}, doc.Text
}

// echoes reports a reply that only copies the document, whose last line is then
// the document's claim and not the judge's.
func echoes(reply, text string) bool {
	return strings.Contains(reply, "\n") && strings.Contains(text, reply)
}

var (
	emphasis    = strings.NewReplacer("*", "", "_", "", "`", "", "#", "")
	scoreLine   = regexp.MustCompile(`(?i)(?:^|[.!?] )\s*(?:educational )?score\s*[:：]\s*(-?\d+(?:\.\d+)?)\s*(?:/\s*(\d+(?:\.\d+)?))?\s*점?\.?$`)
	qualityLine = regexp.MustCompile(`(?i)(?:^|[.!?] )\s*quality\s*[:：]\s*(high|low)\.?$`)
)

// parse reads the last line alone, so a score that the reason quotes does not count.
func parse(rubric run.Rubric, reply string) (score float64, ok bool) {
	reply = strings.TrimSpace(emphasis.Replace(reply))
	last := reply[strings.LastIndexByte(reply, '\n')+1:]
	if rubric.Scale == news {
		match := qualityLine.FindStringSubmatch(last)
		if match != nil && strings.EqualFold(match[1], "high") {
			score = 1
		}
		return score, match != nil
	}
	match := scoreLine.FindStringSubmatch(last)
	if match == nil {
		return 0, false
	}
	lowest, highest := rubric.Bounds()
	score, _ = strconv.ParseFloat(match[1], 64) // one that is too large is outside the scale
	outOf, _ := strconv.ParseFloat(match[2], 64)
	return score, lowest <= score && score <= highest && (match[2] == "" || outOf == highest)
}
