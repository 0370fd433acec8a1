package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"nuruk/infra/clock"
	"nuruk/schemas/event"
)

// A Queue hands each of its events to one reader at a time, until one
// acknowledges it. A reader that is silent for the queue's lease loses the event.
type Queue struct {
	stream   jetstream.Stream
	consumer jetstream.Consumer
}

const privateQueueLife = 24 * time.Hour

// Queue returns the events of one type that a pool's copies of a service share.
// Unless the pool is the shared one, a queue that nobody reads for a day is removed.
func (b *Bus) Queue(ctx context.Context, pool, service string, t event.Type, lease time.Duration) (*Queue, error) {
	config := jetstream.ConsumerConfig{
		Durable:       strings.NewReplacer(".", "_").Replace(strings.Join([]string{pool, service, string(t)}, "_")),
		FilterSubject: t.Subject(pool),
		AckWait:       lease,
	}
	if name, _, _ := strings.Cut(pool, "."); name != event.SharedPool {
		config.InactiveThreshold = privateQueueLife
	}
	return newQueue(ctx, b.stream, config)
}

// Everything returns a lasting queue of every event of every pool.
func (b *Bus) Everything(ctx context.Context, service string, lease time.Duration) (*Queue, error) {
	return newQueue(ctx, b.stream, jetstream.ConsumerConfig{Durable: service, AckWait: lease})
}

// newQueue sets no limit on deliveries.
// At its limit the server would drop the event silently,
// so the worker runtime counts deliveries and reports the failure itself.
func newQueue(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig) (*Queue, error) {
	config.AckPolicy, config.MaxAckPending, config.MaxWaiting = jetstream.AckExplicitPolicy, 100_000, 100_000
	consumer, err := persist(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		return stream.CreateOrUpdateConsumer(ctx, config)
	})
	if err != nil {
		return nil, fmt.Errorf("open queue %s: %w", config.Durable, err)
	}
	return &Queue{stream: stream, consumer: consumer}, nil
}

// Take waits a while for events, and returns up to most of them, or none.
// Nothing is fetched ahead, since a lease starts on delivery.
func (q *Queue) Take(ctx context.Context, most int, wait time.Duration) ([]Message, error) {
	// Only the server times the wait out.
	// With a client deadline too, an event that is sent at the
	// last moment would reach no worker until its lease expired.
	batch, err := q.consumer.Fetch(most, jetstream.FetchMaxWait(wait))
	if err != nil {
		return nil, err
	}
	var messages []Message
	for {
		select {
		case msg, more := <-batch.Messages():
			switch {
			case more:
				messages = append(messages, Message{msg})
			case len(messages) > 0:
				return messages, nil
			default:
				return nil, batch.Error()
			}
		case <-ctx.Done():
			go func() {
				for late := range batch.Messages() {
					_ = late.Nak()
				}
			}()
			return messages, nil
		}
	}
}

// Hold renews the leases of messages, at an interval, until ctx ends.
func Hold(ctx context.Context, interval time.Duration, messages ...Message) {
	for clock.Sleep(ctx, interval) {
		for _, msg := range messages {
			_ = msg.InProgress()
		}
	}
}

// Retire removes the queues of a pool that will have no more workers.
func (b *Bus) Retire(ctx context.Context, pool string) error {
	names := b.stream.ConsumerNames(ctx)
	var errs []error
	for name := range names.Name() {
		if strings.HasPrefix(name, pool+"_") {
			errs = append(errs, b.stream.DeleteConsumer(ctx, name))
		}
	}
	return errors.Join(append(errs, names.Err())...)
}

// RetireAbandoned retires the pools, other than the shared one, that have no worker.
// A killed run leaves its queues, and NATS allows a stream only so many.
func (b *Bus) RetireAbandoned(ctx context.Context) error {
	pools := map[string]bool{}
	consumers := b.stream.ListConsumers(ctx)
	for info := range consumers.Info() {
		if info.Config.Durable != "" && info.Config.InactiveThreshold == privateQueueLife {
			pool, _, _ := strings.Cut(info.Name, "_")
			pools[pool] = true
		}
	}
	err := consumers.Err()
	for pool := range pools {
		if !b.Attended(pool) {
			err = errors.Join(err, b.Retire(ctx, pool))
		}
	}
	return err
}

// Drain waits until all that has been published so far is acknowledged. It is
// for a queue of everything.
func (q *Queue) Drain(ctx context.Context) error {
	stream, err := q.stream.Info(ctx)
	for err == nil {
		var info *jetstream.ConsumerInfo
		if info, err = q.consumer.Info(ctx); err != nil {
			break
		}
		if info.AckFloor.Stream >= stream.State.LastSeq || info.NumPending == 0 && info.NumAckPending == 0 {
			return nil
		}
		clock.Sleep(ctx, 20*time.Millisecond)
		err = ctx.Err()
	}
	return err
}
