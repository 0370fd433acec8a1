package llm

import (
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nuruk/infra/python"
	"nuruk/pipeline/testbed"
)

func TestARealServerOverflowsAndRunsOutOfTokens(t *testing.T) {
	if testing.Short() {
		t.Skip("downloads and serves a model")
	}
	t.Setenv("OMP_NUM_THREADS", "1") // threads that share their cores spend their time spinning
	testbed.Python(t, python.Torch())
	llm := settings()
	llm.Model = "HuggingFaceTB/SmolLM2-135M-Instruct"
	m := NewClient(llm, slog.New(slog.DiscardHandler), t.TempDir())
	defer m.Close()
	for text, want := range map[string]Finish{strings.Repeat("누룩 ", 5000): Overflow, "Tell me a long story.": Length} {
		request := Request{Instructions: "Help.", Text: text, MaxTokens: 3, Check: func(Reply) string { return "" }}
		reply, err := m.Ask(t.Context(), request, free{}, func(note string) { t.Log(note) })
		require.NoError(t, err)
		require.Equal(t, want, reply.Finish, reply.Text)
	}

	log, err := os.ReadFile(m.server.logPath())
	require.NoError(t, err)
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(string(log))
	require.ErrorContains(t, newCaller(llm).greet(t.Context(), address+"/v1"), "401", "a caller without the key is refused")
}
