package asking

import (
	"context"
	"sync"
	"sync/atomic"

	"nuruk/infra/llm"
	"nuruk/schemas/artifact"
	"nuruk/schemas/shard"
)

// A turn is the asking about one document.
//
// A server's failure is stored only if the document got past it, as by being cut into shorter
// passages. A later run then takes the same way. Otherwise the next run asks again.
type turn struct {
	*session
	window *window
	// answersOnly passes over stored failures. It is for a document that they would drop.
	answersOnly bool

	asked           atomic.Bool
	serverFailed    atomic.Bool
	recalledFailure atomic.Bool
	newFailures     sync.Map // replies by key
}

func (t *turn) ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	key, recalled := replyKey(t.LLM.Model, request), true
	reply, err := t.replies.recall(ctx, key, t.answersOnly, func() (llm.Reply, error) {
		recalled = false
		t.asked.Store(true)
		reply, err := t.model.Ask(ctx, request, t.session, t.job.Notes(ctx))
		if err == nil && reply.ServerFailed() {
			t.newFailures.Store(key, reply)
		} else if err == nil {
			t.replies.add(key, reply)
		}
		return reply, err
	})
	if reply.ServerFailed() {
		t.serverFailed.Store(true)
		t.recalledFailure.CompareAndSwap(false, recalled)
	}
	return reply, err
}

// unanswered reports whether a server's failure may be why the document is dropped.
func (t *turn) unanswered(drop shard.Drop) bool {
	return shard.MayBeUnanswered(drop.Reason) && t.serverFailed.Load()
}

// end is given the document's drop, whose reason is empty if it is kept.
func (t *turn) end(drop shard.Drop) {
	if !t.unanswered(drop) {
		for key, reply := range t.newFailures.Range {
			t.replies.add(key.(artifact.Key), reply.(llm.Reply))
		}
		if shard.MayBeUnanswered(drop.Reason) {
			t.rejected.Add(1)
		}
	}
	t.meter.finished(t.asked.Load())
	t.breaker.finish(t.window, drop, t.shard.Shard)
}
