// Package bus carries events over NATS JetStream.
//
// All events share one stream, on the subjects nuruk.<noun>.<verb>.<pool>. A
// pool is a set of workers, and a run's events go to the pool in its spec.
package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"nuruk/schemas/event"
)

const (
	streamName = "NURUK"
	// retention outlasts the longest wait in a queue: weeks, for translation.
	retention = 90 * 24 * time.Hour
)

// A Bus is a connection to NATS. It is safe for concurrent use.
type Bus struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	stream   jetstream.Stream
	requests jetstream.Stream
	closed   chan struct{}
}

// Connect connects, and creates the streams if they are missing. A connection that
// breaks is tried again for ten minutes.
func Connect(ctx context.Context, servers string, log *slog.Logger) (*Bus, error) {
	b := &Bus{closed: make(chan struct{})}
	var err error
	b.conn, err = nats.Connect(servers, nats.Name("nuruk"), nats.CustomInboxPrefix("_NURUK_INBOX"), // publishers may listen to the usual one
		nats.ReconnectWait(time.Second), nats.MaxReconnects(600),
		nats.ClosedHandler(func(*nats.Conn) { close(b.closed) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS; trying again for ten minutes", "error", err)
			}
		}))
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", withoutURL(err))
	}
	if b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(30*time.Second)); err == nil {
		b.stream, err = b.open(ctx, jetstream.StreamConfig{Name: streamName, Subjects: []string{event.Type("*.*").Subject("*")}, MaxAge: retention})
	}
	if err == nil {
		b.requests, err = b.open(ctx, jetstream.StreamConfig{Name: requestStream, Subjects: []string{event.CorpusAddedSubject}, MaxAge: retention, NoAck: true})
	}
	if err != nil {
		b.conn.Close()
		return nil, fmt.Errorf("open the JetStream streams: %w", err)
	}
	return b, nil
}

// open leaves a stream that exists as it is, so that an operator can tune it.
func (b *Bus) open(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return b.js.CreateStream(ctx, config)
	}
	return stream, err
}

// withoutURL drops the URL, and any password in it, from a parse error.
func withoutURL(err error) error {
	if _, quotes := errors.AsType[*url.Error](err); quotes {
		return errors.New("the URL must look like nats://USER:PASSWORD@HOST:PORT")
	}
	return err
}

// Close sends what is pending and closes the connection.
func (b *Bus) Close() { b.conn.Close() }

// Closed is closed once the connection has ended for good.
func (b *Bus) Closed() <-chan struct{} { return b.closed }

// Publish returns once the stream holds the event. The trace in ctx goes with it.
func (b *Bus) Publish(ctx context.Context, pool string, e event.Event) error {
	msg, err := encode(ctx, pool, e)
	if err == nil {
		_, err = b.js.PublishMsg(ctx, msg)
	}
	if err != nil {
		return fmt.Errorf("publish %s: %w", e.Type(), err)
	}
	return nil
}

// Requeue puts an event back as a new one, so that its count of deliveries starts again.
func (b *Bus) Requeue(ctx context.Context, msg Message) error {
	again := &nats.Msg{Subject: msg.Subject(), Data: msg.Data(), Header: maps.Clone(msg.Headers())}
	again.Header.Del(jetstream.MsgIDHeader)
	if _, err := b.js.PublishMsg(ctx, again); err != nil {
		return errors.Join(err, msg.Nak())
	}
	return msg.Ack()
}

// Resend publishes the event that a failure is about, as its next round.
func (b *Bus) Resend(ctx context.Context, pool string, failed event.WorkFailed) error {
	msg, round := message(ctx, pool, failed.Event, []byte(failed.Body)), strconv.Itoa(failed.Round+1)
	msg.Header.Set(roundHeader, round)
	msg.Header.Set(jetstream.MsgIDHeader, failed.EventID+"/"+round)
	_, err := b.js.PublishMsg(ctx, msg)
	return err
}

// Watch calls see with each of a pool's events in order, from a time on, until
// stop is called. It takes nothing away from the workers.
func (b *Bus) Watch(ctx context.Context, pool string, since time.Time, see func(Message)) (stop func(), err error) {
	config := jetstream.OrderedConsumerConfig{FilterSubjects: []string{event.Type("*.*").Subject(pool)}}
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

func presence(pool string) string { return "nuruk-presence." + pool }

// Attend makes [Bus.Attended] true for a pool until the connection ends.
func (b *Bus) Attend(pool string) error {
	if _, err := b.conn.Subscribe(presence(pool), func(msg *nats.Msg) { _ = msg.Respond(nil) }); err != nil {
		return err
	}
	return b.conn.Flush()
}

// Attended reports whether a pool has any worker, even one too busy to answer.
func (b *Bus) Attended(pool string) bool {
	_, err := b.conn.Request(presence(pool), nil, time.Second)
	return !errors.Is(err, nats.ErrNoResponders)
}
