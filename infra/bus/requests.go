package bus

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"nuruk/infra/clock"
	"nuruk/schemas/event"
)

// requestStream keeps what publishers send. It does not acknowledge, so that the
// reply to a request can be the answer itself. The recorder does not read it:
// nothing in it has been checked.
const requestStream = "NURUK_REQUESTS"

// Requests returns the lasting queue of publishers' messages.
func (b *Bus) Requests(ctx context.Context, lease time.Duration) (*Queue, error) {
	return newQueue(ctx, b.requests, jetstream.ConsumerConfig{Durable: "plan", AckWait: lease})
}

// Answer publishes the answer to a message from [Bus.Requests].
func (b *Bus) Answer(ctx context.Context, request Message, answer event.CorpusAnswered) error {
	answer.Request, answer.Stream, answer.Sequence = contentID(request.Subject(),
		request.Data()), requestStream, request.metadata().Sequence.Stream
	return b.Publish(ctx, event.SharedPool, answer)
}

// Forget erases a message from [Bus.Requests] that has been answered, since it may hold a signed URL.
// If that fails, the message expires with the others.
func (b *Bus) Forget(ctx context.Context, request Message) {
	_ = b.requests.SecureDeleteMsg(ctx, request.metadata().Sequence.Stream)
}

// Relay sends each answer on to the publishers that wait for a reply, until the
// connection ends. A stream does not keep a message's reply subject, so this
// listens beside it, on one subscription, which keeps requests ahead of answers.
func (b *Bus) Relay() error {
	waiting := map[string][]string{}
	_, err := b.conn.Subscribe("nuruk.corpus.>", func(msg *nats.Msg) {
		var answer event.CorpusAnswered
		switch {
		// Any other reply subject would let a publisher speak with this connection's rights.
		case msg.Subject == event.CorpusAddedSubject && strings.HasPrefix(msg.Reply, nats.InboxPrefix):
			id := contentID(msg.Subject, msg.Data)
			waiting[id] = append(waiting[id], msg.Reply)
		case event.TypeOf(msg.Subject) == answer.Type() && json.Unmarshal(msg.Data, &answer) == nil:
			for _, reply := range waiting[answer.Request] {
				_ = b.conn.Publish(reply, msg.Data) // the answer is in the stream either way
			}
			delete(waiting, answer.Request)
		}
	})
	if err != nil {
		return err
	}
	return b.conn.Flush()
}

// Add publishes a corpus. It waits for the answer if the shared pool has a
// worker, and otherwise returns nil once the message is stored.
func (b *Bus) Add(ctx context.Context, added event.CorpusAdded) (*event.CorpusAnswered, error) {
	body, err := json.Marshal(added)
	if err != nil {
		return nil, err
	}
	if b.Attended(event.SharedPool) {
		replies, err := b.conn.SubscribeSync(nats.NewInbox())
		if err != nil {
			return nil, err
		}
		defer replies.Unsubscribe() //nolint:errcheck // it ends with the connection too
		if err := b.conn.PublishRequest(event.CorpusAddedSubject, replies.Subject, body); err != nil {
			return nil, err
		}
		reply, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, fmt.Errorf("wait for the answer: %w", err)
		}
		answer := new(event.CorpusAnswered)
		return answer, json.Unmarshal(reply.Data, answer)
	}
	before, err := b.requests.Info(ctx)
	if err != nil {
		return nil, err
	}
	last := before.State.LastSeq
	err = b.conn.Publish(event.CorpusAddedSubject, body)
	for now := before; err == nil && now.State.LastSeq == last; {
		clock.Sleep(ctx, 10*time.Millisecond)
		now, err = b.requests.Info(ctx)
	}
	return nil, err
}
