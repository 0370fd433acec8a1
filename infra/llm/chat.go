// Package llm asks models behind OpenAI-compatible servers, and spreads the requests over them.
package llm

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Request is one turn of chat. The instructions come first, so that a
// server's prefix cache holds them, and the document is a message of its own.
type Request struct {
	Instructions string `json:"instructions"`
	Text         string `json:"text"`
	MaxTokens    int    `json:"max_tokens"`
	// Try counts from 0, which is greedy. Later tries sample, each with its own seed.
	Try int `json:"try"`
	// A Temperature makes every try sample. Variant, from 0, then gives the same text other seeds.
	Temperature float64 `json:"temperature,omitzero"`
	Variant     int     `json:"variant,omitzero"`

	// Careful marks a retry after an unusable reply about the same text. It goes to a server with a good record.
	Careful bool `json:"-"`
	// Check says why a reply is of no use, or returns "". It is called for each
	// reply that a server gives, and not for a stored one.
	Check func(Reply) (reason string) `json:"-"`
}

// A Finish is why a reply ended. Only [Stop] makes a whole one.
type Finish string

// Servers may give other reasons too.
const (
	Stop     Finish = "stop"
	Length   Finish = "length"   // it ran out of tokens
	Overflow Finish = "overflow" // the request did not fit the model's context
	// Unanswerable means that working servers fail on this text alone. The reply is their error.
	Unanswerable Finish = "unanswerable"
)

// A Reply is the model's answer, less any reasoning.
type Reply struct {
	Text   string `json:"text"`
	Finish Finish `json:"finish"`
}

// ServerFailed reports whether the reply holds no answer of the model's. A server with other settings
// may well give one: the context was too short, the tokens went to reasoning, or there was an error.
func (r Reply) ServerFailed() bool {
	return r.Text == "" || r.Finish == Unanswerable || r.Finish == Length && strings.HasPrefix(r.Text, "<think>")
}

// Ask returns a model's reply. It is safe for concurrent use.
type Ask func(context.Context, Request) (Reply, error)

// Tokens is the size of a request and its reply.
type Tokens struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
}

// Plus returns the sum.
func (t Tokens) Plus(other Tokens) Tokens {
	return Tokens{t.Prompt + other.Prompt, t.Completion + other.Completion}
}

// Times returns the tokens scaled by a factor.
func (t Tokens) Times(factor float64) Tokens {
	return Tokens{int64(factor * float64(t.Prompt)), int64(factor * float64(t.Completion))}
}

// Total is what a budget counts.
func (t Tokens) Total() int64 { return t.Prompt + t.Completion }

// Work is a server's effort in output tokens. It reads a prompt in parallel,
// which is taken to be ten times as fast as writing.
func (t Tokens) Work() float64 { return float64(t.Completion) + float64(t.Prompt)/10 }

// Guess returns about how many tokens Qwen3's tokenizer makes of Korean or English.
func Guess(text string) int64 {
	characters := utf8.RuneCountInString(text)
	wide := (len(text) - characters) / 2 // Hangul takes three bytes
	return int64(0.22*float64(characters-wide) + 0.9*float64(wide))
}

// Servers read chat markers such as <|im_end|> even inside a message, so a
// zero-width space breaks them on the way there.
const marker, brokenMarker = "<|", "<\u200b|"

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func (r Request) body(model string) ([]byte, error) {
	body := map[string]any{
		"model":                model,
		"messages":             []message{{"system", r.Instructions}, {"user", strings.ReplaceAll(r.Text, marker, brokenMarker)}},
		"max_tokens":           r.MaxTokens,
		"temperature":          0,
		"chat_template_kwargs": map[string]bool{"enable_thinking": false},
	}
	if r.Temperature > 0 {
		body["temperature"], body["top_p"], body["seed"] = r.Temperature, 0.9, 100*r.Variant+r.Try+1
	} else if r.Try > 0 {
		body["temperature"], body["top_p"], body["seed"] = 0.7, 0.8, r.Try
	}
	return json.Marshal(body)
}

var errMalformed = errors.New("the reply is not a chat completion")

func (r Request) parse(body []byte) (Reply, Tokens, error) {
	var completion struct {
		Choices []struct {
			Message *message `json:"message"`
			Finish  Finish   `json:"finish_reason"`
		} `json:"choices"`
		Usage Tokens `json:"usage"`
	}
	err := json.Unmarshal(body, &completion, jsontext.AllowInvalidUTF8(true))
	if err != nil || len(completion.Choices) == 0 || completion.Choices[0].Message == nil {
		return Reply{}, Tokens{}, errMalformed
	}
	text, finish := completion.Choices[0].Message.Content, completion.Choices[0].Finish
	tokens := completion.Usage
	if tokens.Prompt <= 0 || tokens.Completion < 0 {
		tokens = Tokens{Guess(r.Instructions) + Guess(r.Text), Guess(text)}
	}
	if finish == "" || finish == "abort" || finish == "error" { // the server gave up on it, not the model
		return Reply{}, tokens, errMalformed
	}
	// The opening tag may be in the prompt. A closing one that the document has too is just text.
	const endOfThought = "</think>"
	if _, answer, thought := strings.Cut(text, endOfThought); thought &&
		(strings.HasPrefix(text, "<think>") || strings.Count(text, endOfThought) > strings.Count(r.Text, endOfThought)) {
		text = answer
	}
	return Reply{Text: strings.ReplaceAll(strings.TrimSpace(text), brokenMarker, marker), Finish: finish}, tokens, nil
}
