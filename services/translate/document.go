package translate

import (
	"context"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
	"nuruk/schemas/shard"
)

// A translator is the stage's resolved settings.
type translator struct {
	To          string `json:"to"`
	Prompt      string `json:"prompt"`
	PassageSize int    `json:"passage_size"`
}

// AskAbout implements [stage.Asker].
func (t translator) AskAbout(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	return t.writer().Write(ctx, ask, doc)
}

func (t translator) writer() prose.Writer {
	return prose.Writer{
		Kind: "translate", PassageSize: t.PassageSize,
		Request: llm.Request{Instructions: t.Prompt, MaxTokens: 64},
		Read:    func(source string, reply llm.Reply) (string, *prose.Rejection) { return read(source, reply, t.To) },
	}
}
