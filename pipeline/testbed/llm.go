package testbed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Chat is a request to a [ScriptedLLM].
type Chat struct {
	Instructions, Text string
	Sampled            bool
	Seed               int
	Header             http.Header
	Done               <-chan struct{} // closed if the client gives up
}

// An Answer is a completion, unless Body is set.
type Answer struct {
	Content string
	Finish  string // default: stop

	Status     int // default: 200
	Body       string
	RetryAfter string
	Reset      bool // the connection is cut in the middle of the body
}

// A ScriptedLLM is a loopback server for injecting replies and faults. It is no model.
type ScriptedLLM struct {
	*httptest.Server
	Endpoint string

	mu    sync.Mutex
	chats []Chat
}

// NewScriptedLLM starts a server, which stops with the test.
func NewScriptedLLM(t testing.TB, script func(Chat) Answer) *ScriptedLLM {
	s := new(ScriptedLLM)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data": []}`) })
	routes.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Messages    [2]struct{ Content string }
			Temperature float64
			Seed        int
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		chat := Chat{body.Messages[0].Content, body.Messages[1].Content, body.Temperature > 0, body.Seed, r.Header, r.Context().Done()}
		s.mu.Lock()
		s.chats = append(s.chats, chat)
		s.mu.Unlock()
		script(chat).write(w)
	})
	s.Server = httptest.NewServer(routes)
	s.Endpoint = s.URL + "/v1"
	t.Cleanup(s.Close)
	return s
}

func (a Answer) write(w http.ResponseWriter) {
	if a.Body == "" {
		content, _ := json.Marshal(a.Content)
		a.Body = fmt.Sprintf(
			`{"choices": [{"message": {"content": %s}, "finish_reason": %q}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}`,
			content, cmp.Or(a.Finish, "stop"))
	}
	if a.RetryAfter != "" {
		w.Header().Set("Retry-After", a.RetryAfter)
	}
	if a.Reset {
		fmt.Fprint(w, a.Body[:len(a.Body)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(cmp.Or(a.Status, http.StatusOK))
	fmt.Fprint(w, a.Body)
}

// Chats returns the requests so far.
func (s *ScriptedLLM) Chats() []Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.chats)
}
