package plan

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"

	"nuruk/infra/bus"
	"nuruk/infra/clock"
	"nuruk/infra/source"
	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
)

const (
	burstSize = 100
	burstWait = 250 * time.Millisecond // corpora published within it share a run
	lease     = 30 * time.Second
	// deliveries is how often a message is tried before it is refused with the fault.
	deliveries = 10
)

// An Intake takes the corpora that publishers add. It works on bursts, so it
// reads the bus itself and has no routes.
type Intake struct {
	*Service
	Roots source.Roots
}

// A request is a publisher's message, and its answer so far.
type request struct {
	event.CorpusAdded
	message bus.Message
	answer  event.CorpusAnswered
}

func (r *request) refuse(err error) { r.answer.Reason = fmt.Sprintf("%.4000s", err) }

// Serve answers publishers until ctx ends.
func (in *Intake) Serve(ctx context.Context) error {
	queue, err := in.Bus.Requests(ctx, lease)
	for err == nil && ctx.Err() == nil {
		messages, err := queue.Take(ctx, burstSize, burstWait)
		if err != nil {
			in.Log.Warn("cannot take published corpora", "error", err)
			clock.Sleep(ctx, 5*time.Second)
		}
		in.burst(ctx, messages)
	}
	return err
}

func (in *Intake) burst(ctx context.Context, messages []bus.Message) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	go bus.Hold(ctx, lease/4, messages...)

	byRecipe := map[string][]*request{}
	for _, msg := range messages {
		r := &request{message: msg}
		if err := r.parse(); err != nil {
			r.refuse(err)
			in.answer(ctx, r, nil)
		} else {
			byRecipe[r.Recipe] = append(byRecipe[r.Recipe], r)
		}
	}
	for name, requests := range byRecipe {
		err := in.admit(ctx, name, requests)
		for _, r := range requests {
			in.answer(ctx, r, err)
		}
	}
}

func (r *request) parse() error {
	if r.message.Version() > event.Version {
		return r.message.Decode(&r.CorpusAdded)
	}
	if err := json.Unmarshal(r.message.Data(), &r.CorpusAdded, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf(`the message must be {"recipe": NAME, "corpus": {...}} and no more: %w`, err)
	}
	var corpus struct {
		Name string `json:"name"`
	}
	if err := errors.Join(json.Unmarshal(r.Corpus, &corpus), r.Corpus.Canonicalize()); err != nil {
		return errors.New("corpus must be an object with a name and a path")
	}
	r.Recipe = norm.NFC.String(r.Recipe)
	r.answer.Recipe, r.answer.Corpus = fmt.Sprintf("%.200s", r.Recipe), fmt.Sprintf("%.200s", norm.NFC.String(corpus.Name))
	if !recipe.IsName(r.Recipe) {
		return errors.New("recipe must be the name of a recipe")
	}
	return nil
}

// answer settles a request. fault is what kept its burst from being decided, if anything.
func (in *Intake) answer(ctx context.Context, r *request, fault error) {
	if undecided := r.answer.Run == "" && r.answer.Reason == ""; undecided && r.message.Deliveries() >= deliveries {
		r.refuse(fault)
	} else if undecided {
		in.Log.Warn("a published corpus has to wait", "corpus", r.answer.Corpus, "error", fault)
		_ = r.message.NakWithDelay(time.Duration(r.message.Deliveries()) * time.Second)
		return
	}
	r.answer.Accepted = r.answer.Run != ""
	if in.Bus.Answer(ctx, r.message, r.answer) == nil {
		_ = r.message.Ack()
		in.Bus.Forget(ctx, r.message)
	}
}
