// Package llm asks models behind OpenAI-compatible servers, and stores every
// reply so that none is paid for twice.
package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Request is one turn of chat. The instructions come first, so that a
// server's prefix cache holds them, and the document is a message of its own.
type Request struct {
	Instructions string `json:"instructions"`
	Text         string `json:"text"`
	MaxTokens    int    `json:"max_tokens"`
	// Try counts from 0, which is greedy. Later tries sample, each with its own seed.
	Try int `json:"try"`
}

// A Finish is why a reply ended. Only [Stop] makes a whole one.
type Finish string

// Servers may give other reasons too.
const (
	Stop     Finish = "stop"
	Length   Finish = "length"   // it ran out of tokens
	Overflow Finish = "overflow" // the request did not fit the model's context
)

// A Reply is the model's answer, less any reasoning.
type Reply struct {
	Text   string `json:"text"`
	Finish Finish `json:"finish"`

	promptTokens, completionTokens int64
}

// Ask returns a model's reply.
type Ask func(context.Context, Request) (Reply, error)

// Servers read chat markers such as <|im_end|> even inside a message, so a
// zero-width space breaks them on the way there.
const marker, brokenMarker = "<|", "<\u200b|"

func (r Request) body(model string) ([]byte, error) {
	body := map[string]any{
		"model": model,
		"messages": []map[string]string{
			{"role": "system", "content": r.Instructions},
			{"role": "user", "content": strings.ReplaceAll(r.Text, marker, brokenMarker)},
		},
		"max_tokens":           r.MaxTokens,
		"temperature":          0,
		"chat_template_kwargs": map[string]bool{"enable_thinking": false},
	}
	if r.Try > 0 {
		body["temperature"], body["top_p"], body["seed"] = 0.7, 0.8, r.Try
	}
	return json.Marshal(body)
}

var errMalformed = errors.New("the reply is not a chat completion")

func parseReply(body []byte) (Reply, error) {
	var completion struct {
		Choices []struct {
			Message      struct{ Content string }
			FinishReason Finish `json:"finish_reason"`
		}
		Usage struct {
			PromptTokens     int64 `json:"prompt_tokens"`
			CompletionTokens int64 `json:"completion_tokens"`
		}
	}
	if json.Unmarshal(body, &completion) != nil || len(completion.Choices) == 0 {
		return Reply{}, fmt.Errorf("%w: %.200q", errMalformed, body)
	}
	choice := completion.Choices[0]
	if choice.FinishReason == "abort" { // the server gave up on it, not the model
		return Reply{}, fmt.Errorf("%w: the server aborted it", errMalformed)
	}
	text := choice.Message.Content
	if _, answer, thought := strings.Cut(text, "</think>"); thought { // the opening tag may be in the prompt
		text = answer
	}
	return Reply{
		Text:         strings.ReplaceAll(strings.TrimSpace(text), brokenMarker, marker),
		Finish:       choice.FinishReason,
		promptTokens: completion.Usage.PromptTokens, completionTokens: completion.Usage.CompletionTokens,
	}, nil
}

// overflowWording covers sglang, vLLM, llama.cpp and transformers serve.
var overflowWording = regexp.MustCompile(`(?i)context[ _](length|size|window)|max[-_]model[-_]len|maximum (model|allowed) length`)

// A statusError is an HTTP answer other than 200.
type statusError struct {
	code       int
	body       string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %.300s", e.code, http.StatusText(e.code), e.body))
}

func (e *statusError) overflow() bool {
	return e.code == http.StatusRequestEntityTooLarge || e.code == http.StatusBadRequest && overflowWording.MatchString(e.body)
}

// call sends a request, with the API key if there is one, and returns the body.
func call(ctx context.Context, client *http.Client, method, url, key string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the endpoint
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 16<<20))
	if err != nil || response.StatusCode == http.StatusOK {
		return data, err
	}
	if key != "" { // some servers quote a key that they refuse
		data = bytes.ReplaceAll(data, []byte(key), []byte("[key]"))
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return nil, &statusError{response.StatusCode, string(data), time.Duration(seconds) * time.Second}
}
