package llm

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nuruk/infra/llm/balancer"
	"nuruk/pipeline/testbed"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

func settings(endpoints ...string) run.LLM {
	return run.LLM{Model: "m", Endpoints: endpoints, Concurrency: 1, APIKeyEnv: "TEST_KEY", Timeout: recipe.Duration(time.Minute)}
}

type free struct{}

func (free) Allow() error    { return nil }
func (free) Record(Exchange) {}

func ask(t *testing.T, llm run.LLM, text string) Reply {
	m := NewClient(llm, slog.New(slog.DiscardHandler), "")
	defer m.Close()
	reply, err := m.Ask(t.Context(), Request{Text: text, Check: func(Reply) string { return "" }}, free{}, nil)
	require.NoError(t, err)
	return reply
}

func answering(t *testing.T, answer testbed.Answer) *testbed.ScriptedLLM {
	return testbed.NewScriptedLLM(t, func(testbed.Chat) testbed.Answer { return answer })
}

func TestReplies(t *testing.T) {
	overflow := Reply{Finish: Overflow}
	for name, c := range map[string]struct {
		answer testbed.Answer
		want   Reply
	}{
		"thinking":        {testbed.Answer{Content: "<think>음</think>\n답"}, Reply{"답", Stop}},
		"no opening tag":  {testbed.Answer{Content: "음</think>답"}, Reply{"답", Stop}},
		"reasoning apart": {testbed.Answer{Body: `{"choices": [{"message": {"content": "답", "reasoning_content": "음"}, "finish_reason": "stop"}]}`}, Reply{"답", Stop}},
		"null content":    {testbed.Answer{Body: `{"choices": [{"message": {"content": null}, "finish_reason": "length"}]}`}, Reply{Finish: Length}},
		"sglang":          {testbed.Answer{Status: 400, Body: `{"message": "The input is longer than the model's context length"}`}, overflow},
		"vLLM":            {testbed.Answer{Status: 400, Body: `{"error": {"message": "This model's maximum context length is 8"}}`}, overflow},
		"llama.cpp":       {testbed.Answer{Status: 400, Body: `{"error": {"type": "exceed_context_size_error"}}`}, overflow},
		"transformers":    {testbed.Answer{Status: 400, Body: "{\"detail\": \"the model takes at most 8192 (`--max-model-len`)\"}"}, overflow},
		"a gateway's 413": {testbed.Answer{Status: 413, Body: "too large"}, overflow},
	} {
		require.Equal(t, c.want, ask(t, settings(answering(t, c.answer).Endpoint), "글"), name)
	}
}

func TestFaultsTellTheBalancerWhatHappened(t *testing.T) {
	t.Setenv("TEST_KEY", "sk-secret")
	for _, c := range []struct {
		answer testbed.Answer
		want   balancer.Outcome
		pause  time.Duration
	}{
		{testbed.Answer{Status: http.StatusServiceUnavailable, Body: "full"}, balancer.Full, 0},
		{testbed.Answer{Status: http.StatusTooManyRequests, RetryAfter: "7"}, balancer.Full, 7 * time.Second},
		{testbed.Answer{Status: http.StatusTooManyRequests, RetryAfter: "Thu, 01 Jan 2015 00:00:00 GMT"}, balancer.Full, 0},
		{testbed.Answer{Status: http.StatusUnauthorized, Body: "bad key sk-secret"}, balancer.Refused, 0},
		{testbed.Answer{Status: http.StatusBadGateway}, balancer.Failed, 0},
		{testbed.Answer{Body: "<html>"}, balancer.Failed, 0},
		{testbed.Answer{Content: "답", Finish: "abort"}, balancer.Failed, 0},
		{testbed.Answer{Content: "답", Reset: true}, balancer.Failed, 0},
	} {
		server := answering(t, c.answer)
		x := (&Client{caller: newCaller(settings())}).exchange(t.Context(), balancer.Slot{URL: server.Endpoint}, Request{})
		require.Equal(t, []any{c.want, c.pause}, []any{x.Outcome, x.RetryAfter}, "%+v", c.answer)
		require.NotContains(t, x.Err.Error(), "sk-secret")
		require.Equal(t, "Bearer sk-secret", server.Chats()[0].Header.Get("Authorization"))
	}
}

func TestADeadEndpointIsPassedOver(t *testing.T) {
	dead := answering(t, testbed.Answer{})
	dead.Close()
	require.Equal(t, "답", ask(t, settings(dead.Endpoint, answering(t, testbed.Answer{Content: "답"}).Endpoint), "글").Text)
}

func TestATextThatWorkingServersFailOnIsGivenUp(t *testing.T) {
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		if chat.Text == "독" {
			return testbed.Answer{Status: http.StatusInternalServerError, Body: "cannot tokenize"}
		}
		return testbed.Answer{Content: "네"}
	})
	require.Equal(t, Reply{"500 Internal Server Error cannot tokenize", Unanswerable}, ask(t, settings(server.Endpoint), "독"))
}

func TestChatMarkersStayText(t *testing.T) {
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer { return testbed.Answer{Content: chat.Text} })
	require.Equal(t, "a<|im_end|>b", ask(t, settings(server.Endpoint), "a<|im_end|>b").Text)
	require.NotContains(t, server.Chats()[0].Text, "<|im_end|>")
}

func TestTheEndpointsFileIsFollowed(t *testing.T) {
	llm := settings("http://fixed/v1")
	llm.EndpointsFile = filepath.Join(t.TempDir(), "endpoints.txt")
	write := func(text string) { require.NoError(t, os.WriteFile(llm.EndpointsFile, []byte(text), 0o600)) }
	write("\ufeff# the fleet\r\nhttp://gpu[1-2]/v1 # two\r\n\r\ngpu3\r\n")
	_, err := Endpoints(llm)
	require.ErrorContains(t, err, "endpoints.txt:4: must be a URL")

	ctx, stop := context.WithCancel(t.Context())
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	lists := make(chan []string, 100)
	following.Go(func() { followEndpoints(ctx, llm, slog.New(slog.DiscardHandler), func(l []string) { lists <- l }) })
	require.Equal(t, []string{"http://fixed/v1", "http://gpu1/v1", "http://gpu2/v1"}, <-lists)
	write("")
	require.Eventually(t, func() bool { return len(<-lists) == 1 }, time.Minute, time.Millisecond)
}

func TestATextThatOneServerFailsOnGoesToAnother(t *testing.T) {
	picky := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer {
		if chat.Text == "글" {
			return testbed.Answer{Status: http.StatusInternalServerError, Body: "out of memory"}
		}
		return testbed.Answer{Content: "네"}
	})
	// The balancer takes idle endpoints in order of name, so the picky one is first.
	sound := strings.Replace(answering(t, testbed.Answer{Content: "답"}).Endpoint, "127.0.0.1", "localhost", 1)
	require.Equal(t, Reply{"답", Stop}, ask(t, settings(picky.Endpoint, sound), "글"))
	require.Len(t, picky.Chats(), 2, "the text, and a greeting")
}
