package llm

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/testbed"
	"nuruk/infra/worker"
	"nuruk/schemas/run"
)

func clientOf(endpoints ...string) *client {
	return newClient(run.LLM{Model: "m", Endpoints: endpoints, Concurrency: 1, APIKeyEnv: "TEST_KEY"})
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
		"thinking":        {testbed.Answer{Content: "<think>음</think>\n답"}, Reply{"답", Stop, 7, 3}},
		"no opening tag":  {testbed.Answer{Content: "음</think>답"}, Reply{"답", Stop, 7, 3}},
		"null content":    {testbed.Answer{Body: `{"choices": [{"message": {"content": null}, "finish_reason": "length"}]}`}, Reply{Finish: Length}},
		"sglang":          {testbed.Answer{Status: 400, Body: `{"message": "The input is longer than the model's context length"}`}, overflow},
		"vLLM":            {testbed.Answer{Status: 400, Body: `{"error": {"message": "This model's maximum context length is 8"}}`}, overflow},
		"llama.cpp":       {testbed.Answer{Status: 400, Body: `{"error": {"type": "exceed_context_size_error"}}`}, overflow},
		"transformers":    {testbed.Answer{Status: 400, Body: "{\"detail\": \"the model takes at most 8192 (`--max-model-len`)\"}"}, overflow},
		"a gateway's 413": {testbed.Answer{Status: 413, Body: "too large"}, overflow},
	} {
		got, err := clientOf(answering(t, c.answer).Endpoint).ask(t.Context(), Request{})
		require.NoError(t, err, name)
		require.Equal(t, c.want, got, name)
	}
}

func TestFaultsTellTheRuntimeWhatToDo(t *testing.T) {
	t.Setenv("TEST_KEY", "sk-secret")
	for _, c := range []struct {
		answer testbed.Answer
		like   error
	}{
		{testbed.Answer{Status: http.StatusServiceUnavailable, Body: "full"}, worker.Wait(nil)},
		{testbed.Answer{Status: http.StatusUnauthorized, Body: "bad key sk-secret"}, worker.Permanent(nil)},
		{testbed.Answer{Body: "<html>"}, fmt.Errorf("%w", errMalformed)},
	} {
		server := answering(t, c.answer)
		_, err := clientOf(server.Endpoint).ask(t.Context(), Request{})
		require.IsType(t, c.like, err) //nolint:testifylint // the outermost type is the point
		require.ErrorContains(t, err, server.Endpoint)
		require.NotContains(t, err.Error(), "sk-secret")
		require.Equal(t, "Bearer sk-secret", server.Chats()[0].Header.Get("Authorization"))
	}
}

func TestADeadEndpointIsPassedOver(t *testing.T) {
	dead := answering(t, testbed.Answer{})
	dead.Close()
	reply, err := clientOf(dead.Endpoint, answering(t, testbed.Answer{Content: "답"}).Endpoint).ask(t.Context(), Request{})
	require.NoError(t, err)
	require.Equal(t, "답", reply.Text)
}

func TestChatMarkersStayText(t *testing.T) {
	server := testbed.NewScriptedLLM(t, func(chat testbed.Chat) testbed.Answer { return testbed.Answer{Content: chat.Text} })
	reply, err := clientOf(server.Endpoint).ask(t.Context(), Request{Text: "a<|im_end|>b"})
	require.NoError(t, err)
	require.NotContains(t, server.Chats()[0].Text, "<|im_end|>")
	require.Equal(t, "a<|im_end|>b", reply.Text)
}
