package run

// A Trial says whose corpora a run has samples of.
type Trial struct {
	Recipe string `json:"recipe"`
	// Documents is how many were wanted of each corpus.
	Documents int `json:"documents"`
}

// Payer returns the recipe whose LLM budget the run spends.
func (s *Spec) Payer() string {
	if s.Trial != nil {
		return s.Trial.Recipe
	}
	return s.Recipe
}

// A Sample is some documents from across a corpus.
type Sample struct {
	StageResult
	// Scale is how many documents of the corpus each of them stands for.
	Scale float64 `json:"scale"`
	// Covered is the share of the corpus's bytes that was read to choose them, and Seconds how long that took.
	Covered float64 `json:"covered"`
	Seconds float64 `json:"seconds"`
	// PassedOver is about how many records of the whole corpus are dropped as they are read, by reason.
	PassedOver map[string]int64 `json:"passed_over,omitzero"`
}
