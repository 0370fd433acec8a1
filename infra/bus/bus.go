// Package bus carries events over NATS JetStream.
//
// All events share one stream, on the subjects nuruk.<noun>.<verb>.<pool>. A
// pool is a set of workers, and a run's events go to the pool in its spec.
// Wherever events are sent to a pool or taken from one, its name may end in a lane.
package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"nuruk/schemas/event"
)

// A Bus is a connection to NATS. It is safe for concurrent use.
type Bus struct {
	// Born is the stream's creation time. Events that were published before it are lost.
	Born time.Time

	conn     *nats.Conn
	js       jetstream.JetStream
	stream   jetstream.Stream
	requests jetstream.Stream
	closed   chan struct{}
}

// subjectsOf matches all the events of a pool, in every lane.
func subjectsOf(pool string) []string {
	return []string{event.Type("*.*").Subject(pool), event.Type("*.*").Subject(pool + ".*")}
}

// send is safe to retry, since the stream drops a message whose id it has recently seen.
func (b *Bus) send(ctx context.Context, msg *nats.Msg) error {
	_, err := persist(ctx, func(ctx context.Context) (*jetstream.PubAck, error) { return b.js.PublishMsg(ctx, msg) })
	return err
}

// Publish returns once the stream holds the event. The trace in ctx goes with it.
func (b *Bus) Publish(ctx context.Context, pool string, e event.Event) error {
	msg, err := encode(ctx, pool, e)
	if err == nil {
		err = b.send(ctx, msg)
	}
	if err != nil {
		return fmt.Errorf("publish %s: %w", e.Type(), err)
	}
	return nil
}

// Requeue puts an event back as a new one, so that its count of deliveries starts again.
func (b *Bus) Requeue(ctx context.Context, msg Message) error {
	again := nats.NewMsg(msg.Subject())
	again.Data = msg.Data()
	maps.Copy(again.Header, msg.Headers())
	again.Header.Set(jetstream.MsgIDHeader, fmt.Sprint("after ", msg.metadata().Sequence.Stream))
	if err := b.send(ctx, again); err != nil {
		return errors.Join(err, msg.Nak())
	}
	return msg.Ack()
}

// Resend publishes the event that a failure is about, as its next round.
func (b *Bus) Resend(ctx context.Context, pool string, failed event.WorkFailed) error {
	msg, round := message(ctx, pool, failed.Event, []byte(failed.Body)), strconv.Itoa(failed.Round+1)
	msg.Header.Set(roundHeader, round)
	msg.Header.Set(jetstream.MsgIDHeader, failed.EventID+"/"+round)
	return b.send(ctx, msg)
}

// Watch calls see with each of a pool's events in order, from a time on, until
// stop is called. It takes nothing away from the workers.
func (b *Bus) Watch(ctx context.Context, pool string, since time.Time, see func(Message)) (stop func(), err error) {
	config := jetstream.OrderedConsumerConfig{FilterSubjects: subjectsOf(pool)}
	if !since.IsZero() {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &since
	}
	consumer, err := b.stream.OrderedConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("watch the run: %w", err)
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) { see(Message{msg}) })
	if err != nil {
		return nil, fmt.Errorf("watch the run: %w", err)
	}
	return consuming.Stop, nil
}
