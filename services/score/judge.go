package score

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"nuruk/infra/llm"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

const (
	excerptSize = 4000 // the characters that are judged, from the start
	replyTokens = 256  // doubled for each further try
	tries       = 2
)

type judge struct{ *run.Score }

// document leaves the score nil if no reply can be read: that is not a zero.
func (j judge) document(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Score, error) {
	score := shard.Score{Ref: doc.Ref}
	size := min(excerptSize, utf8.RuneCountInString(doc.Text))
	for try := 0; try < tries && score.Score == nil; {
		reply, err := ask(ctx, llm.Request{Instructions: j.Prompt, Text: fmt.Sprintf("%.*s", size, doc.Text), MaxTokens: replyTokens << try, Try: try})
		if err != nil {
			return score, err
		}
		if reply.Finish == llm.Overflow && size > 200 {
			size /= 2
			continue
		}
		try++
		score.Reply = reply.Text
		if n, ok := parse(j.Rubric, reply.Text); ok && reply.Finish == llm.Stop && !echoes(reply.Text, doc.Text) {
			score.Score = &n
		}
	}
	return score, nil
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
func parse(rubric, reply string) (score int, ok bool) {
	reply = strings.TrimSpace(emphasis.Replace(reply))
	last := reply[strings.LastIndexByte(reply, '\n')+1:]
	if rubric == "news" {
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
