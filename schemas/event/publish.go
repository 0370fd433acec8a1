package event

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
)

// SharedPool is the workers that stay up, and take what is submitted or published.
const SharedPool = "shared"

// CorpusAddedSubject is where publishers send [CorpusAdded]. It has no pool.
const CorpusAddedSubject = "nuruk.corpus.added"

// CorpusAdded asks to add a corpus to a recipe, and to start a run of it.
type CorpusAdded struct {
	// The name of a recipe that has been run or submitted, or given to nuruk up.
	Recipe string `json:"recipe"`
	// A corpus as in a recipe, with an absolute path or a URL, and no llm.
	Corpus jsontext.Value `json:"corpus"`
}

// JSONSchemaExtend refers to the recipe's schema.
func (CorpusAdded) JSONSchemaExtend(s *jsonschema.Schema) {
	corpus := s.Properties.Value("corpus")
	*corpus = jsonschema.Schema{Ref: "../recipe.v1.json#/$defs/Corpus", Description: corpus.Description}
}

// CorpusAnswered is the answer to a [CorpusAdded], and the reply if that was a
// request. If it is accepted, run is the first run that has the corpus.
type CorpusAnswered struct {
	Place
	Recipe   string `json:"recipe"`
	Accepted bool   `json:"accepted"`
	// Why it was refused.
	Reason string `json:"reason,omitzero"`
	// A hash of the message that it answers.
	Request string `json:"request"`
	// Where that message is stored. With these, a JetStream publisher can take the reply as its acknowledgement.
	Stream   string `json:"stream"`
	Sequence uint64 `json:"seq"`
}

func (CorpusAnswered) Type() Type { return "corpus.answered" }
