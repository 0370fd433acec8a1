package event

import "time"

// LLMUsed carries what one process asked for a stage of a corpus, since its last such event.
type LLMUsed struct {
	Place
	Service string    `json:"service"`
	Model   string    `json:"model"`
	Host    string    `json:"host"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	// The documents that were finished, and those of them that stored replies alone did not settle.
	Documents      int64         `json:"documents"`
	AskedDocuments int64         `json:"asked_documents"`
	Endpoints      []EndpointUse `json:"endpoints"`
}

// EndpointUse is what one server did.
type EndpointUse struct {
	Endpoint string `json:"endpoint"`
	// Requests that it answered, and the time that those took, added up.
	Calls            int64   `json:"calls"`
	Seconds          float64 `json:"seconds"`
	PromptTokens     int64   `json:"prompt_tokens"`
	CompletionTokens int64   `json:"completion_tokens"`
	// Answers that failed the stage's checks, by reason.
	Rejected map[string]int64 `json:"rejected,omitzero"`
	// Requests that it turned away for being full.
	Busy int64 `json:"busy,omitzero"`
	// Requests that failed otherwise, and the cause of the last.
	Errors    int64  `json:"errors,omitzero"`
	LastError string `json:"last_error,omitzero"`
	// How many requests it was allowed at once, at the last of them.
	Concurrency int `json:"concurrency"`
}

func (LLMUsed) Type() Type { return "llm.used" }
