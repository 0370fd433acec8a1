package rewrite

import (
	"cmp"
	"context"

	"nuruk/infra/llm"
	"nuruk/pipeline/prose"
	"nuruk/schemas/shard"
)

// A rewriter is the stage's resolved settings.
type rewriter struct {
	// Prompt is the user's. Otherwise BuiltIn has one for each language that a document may be in.
	Prompt  string            `json:"prompt,omitzero"`
	BuiltIn map[string]string `json:"built_in,omitzero"`
	// Language is that of the new text, or "" for each document's own.
	Language    string  `json:"language,omitzero"`
	Temperature float64 `json:"temperature"`
	PassageSize int     `json:"passage_size"`
	Versioned   bool    `json:"versioned,omitzero"`
}

// AskAbout implements [stage.Asker].
func (r rewriter) AskAbout(ctx context.Context, ask llm.Ask, doc shard.Document) (shard.Verdict, error) {
	return r.writer(doc).Write(ctx, ask, doc)
}

// Estimate takes the new text to be as long as the old.
func (r rewriter) Estimate(doc shard.Document) (llm.Tokens, string) {
	return llm.Tokens{Prompt: r.writer(doc).PromptTokens(doc.Text), Completion: llm.Guess(doc.Text)}, doc.Text
}

func (r rewriter) writer(doc shard.Document) prose.Writer {
	language := r.Language
	if language == "" {
		language = languageOf(prose.Measure(doc.Text))
	}
	// A short document can make a long tutorial, so the allowance is larger than a translation's.
	request := llm.Request{Instructions: r.Prompt, MaxTokens: 1024, Temperature: r.Temperature}
	if r.BuiltIn != nil {
		request.Instructions = r.BuiltIn[cmp.Or(language, english)]
	}
	if r.Versioned { // the first version is the one that a stage without versions has
		request.Variant = doc.LastVersion() - 1
	}
	checks := checker{language: language, builtIn: r.BuiltIn != nil}
	return prose.Writer{Kind: name, PassageSize: r.PassageSize, Separator: "\n\n", Request: request, Read: checks.read}
}
