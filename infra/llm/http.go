package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"nuruk/infra/llm/balancer"
	"nuruk/schemas/run"
)

// A caller sends HTTP requests to any of a model's servers.
type caller struct {
	model, key string
	http       *http.Client
	// failedGreetings varies the test request, in case a server fails on one particular text.
	failedGreetings *atomic.Int64
}

func newCaller(llm run.LLM) caller {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, llm.Concurrency
	transport.ReadBufferSize, transport.WriteBufferSize = 1024, 1024 // for the headers, on each of thousands of connections
	transport.IdleConnTimeout = 4 * time.Second                      // sglang and vLLM close theirs after five, which can cut a request off
	return caller{
		model:           llm.Model,
		key:             os.Getenv(llm.APIKeyEnv),
		http:            &http.Client{Transport: transport},
		failedGreetings: new(atomic.Int64),
	}
}

// chat sends a request once.
func (c caller) chat(ctx context.Context, endpoint string, request Request) (Reply, Tokens, error) {
	body, err := request.body(c.model)
	if err == nil {
		body, err = c.call(ctx, http.MethodPost, endpoint+"/chat/completions", body)
	}
	if status, answered := errors.AsType[*statusError](err); answered && status.overflow() {
		return Reply{Finish: Overflow}, Tokens{}, nil
	} else if err != nil {
		return Reply{}, Tokens{}, err
	}
	reply, tokens, err := request.parse(body)
	if errors.Is(err, errMalformed) {
		err = fmt.Errorf("%w: %.200q", errMalformed, c.withoutKey(string(body)))
	}
	// A short key, such as vLLM's EMPTY, is no secret, and may be a word of a translation.
	if len(c.key) >= shortestSecretKey && !strings.Contains(request.Text, c.key) {
		reply.Text = c.withoutKey(reply.Text)
	}
	return reply, tokens, err
}

const shortestSecretKey = 8

// withoutKey removes the API key from a server's response, since some servers quote a key that they refuse.
func (c caller) withoutKey(text string) string {
	if c.key == "" {
		return text
	}
	const hidden = "[key]"
	return strings.NewReplacer(c.key, hidden, strings.ReplaceAll(c.key, "/", `\/`), hidden, url.QueryEscape(c.key), hidden).
		Replace(text)
}

// greet asks for one token, to see whether a server generates at all.
func (c caller) greet(ctx context.Context, endpoint string) error {
	greetings := []string{"Ready?", "Are you there?", "Hello.", "Good day!", "All well?"}
	text := greetings[c.failedGreetings.Load()%int64(len(greetings))]
	_, _, err := c.chat(ctx, endpoint, Request{Instructions: "Answer in one word.", Text: text, MaxTokens: 1})
	if err != nil {
		c.failedGreetings.Add(1)
	}
	return err
}

// probe asks for /health, since sglang lists its models while it still loads.
// A server that hung may well answer that, so it must generate too.
func (c caller) probe(ctx context.Context, endpoint string, ejectedFor error) error {
	_, err := c.call(ctx, http.MethodGet, strings.TrimSuffix(endpoint, "/v1")+"/health", nil)
	if status, answered := errors.AsType[*statusError](err); answered &&
		(status.code < 500 || status.code == http.StatusNotImplemented) {
		err = nil // it has no such route
	}
	if err == nil && errors.Is(ejectedFor, balancer.ErrHung) {
		return c.greet(ctx, endpoint)
	}
	return err
}

// call sends the API key, if there is one, and returns the body.
func (c caller) call(ctx context.Context, method, address string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.Unwrap(err)) // the caller names the endpoint
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 16<<20))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	} else if response.StatusCode == http.StatusOK {
		return data, nil
	}
	return nil, &statusError{response.StatusCode, c.withoutKey(string(data)), retryAfter(response.Header.Get("Retry-After"))}
}

// retryAfter reads seconds or a date.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), 0)
	}
	seconds, _ := strconv.ParseFloat(header, 64)
	return max(time.Duration(min(seconds, 1e6)*float64(time.Second)), 0)
}

// A statusError is an HTTP answer other than 200.
type statusError struct {
	code       int
	body       string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSpace(strings.ToValidUTF8(fmt.Sprintf("%d %s %.300s", e.code, http.StatusText(e.code), e.body), "?"))
}

// overflowWording covers sglang, vLLM, llama.cpp and transformers serve.
var overflowWording = regexp.MustCompile(`(?i)context[ _](length|size|window)|max[-_]model[-_]len|maximum (model|allowed) length`)

func (e *statusError) overflow() bool {
	return e.code == http.StatusRequestEntityTooLarge || e.code == http.StatusBadRequest && overflowWording.MatchString(e.body)
}

// resultOf classifies a failure for the balancer.
func resultOf(err error) balancer.Result {
	result := balancer.Result{Outcome: balancer.Failed, Err: err}
	if status, answered := errors.AsType[*statusError](err); answered {
		switch result.RetryAfter = status.retryAfter; {
		case status.code == http.StatusTooManyRequests || status.code == http.StatusServiceUnavailable:
			result.Outcome = balancer.Full
		case status.code < 500 && status.code != http.StatusRequestTimeout:
			result.Outcome = balancer.Refused
		}
	}
	return result
}
