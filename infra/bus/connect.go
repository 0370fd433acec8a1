package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"nuruk/infra/tlsconfig"
	"nuruk/schemas/event"
)

const (
	streamName = "NURUK"
	// retention outlasts the longest wait in a queue: weeks, for translation.
	retention = 90 * 24 * time.Hour
	// bornKey is the metadata key that distinguishes the stream from an earlier one of the same name.
	bornKey = "nuruk.born"
)

// Connect connects to any of a comma-separated list of servers, and creates the
// streams if they are missing. A connection that breaks is tried again for ten minutes.
func Connect(ctx context.Context, servers string, log *slog.Logger) (*Bus, error) {
	replicas, err := strconv.Atoi(cmp.Or(os.Getenv("NURUK_NATS_REPLICAS"), "1"))
	if err != nil || replicas < 1 || replicas > 5 {
		return nil, errors.New("NURUK_NATS_REPLICAS must be a number from 1 to 5")
	}
	b := &Bus{closed: make(chan struct{})}
	if b.conn, err = dial(servers, log, func() { close(b.closed) }); err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", withoutURL(err))
	}
	if b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(30*time.Second)); err == nil {
		b.stream, err = b.open(ctx, jetstream.StreamConfig{Name: streamName, Subjects: subjectsOf("*"), Replicas: replicas})
	}
	if err == nil {
		b.requests, err = b.open(ctx,
			jetstream.StreamConfig{Name: requestStream, Subjects: []string{event.CorpusAddedSubject}, Replicas: replicas, NoAck: true})
	}
	if err != nil {
		b.conn.Close()
		return nil, fmt.Errorf("open the JetStream streams: %w", err)
	}
	b.Born = born(b.stream)
	return b, nil
}

func dial(servers string, log *slog.Logger, closed func()) (*nats.Conn, error) {
	config, err := tlsconfig.Load()
	if err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.Name("nuruk"), nats.CustomInboxPrefix("_NURUK_INBOX"), // publishers may listen to the usual one
		nats.ReconnectWait(time.Second), nats.MaxReconnects(600), nats.PingInterval(10 * time.Second),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports a fault", "error", err) }),
		nats.ClosedHandler(func(*nats.Conn) { closed() }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS; trying again for ten minutes", "error", err)
			}
		}),
	}
	if strings.Contains(servers, "tls://") {
		options = append(options, nats.Secure(config))
	}
	return nats.Connect(servers, options...)
}

// withoutURL drops the URL, and any password in it, from a parse error.
func withoutURL(err error) error {
	if _, quotes := errors.AsType[*url.Error](err); quotes {
		return errors.New("the URL must look like nats://USER:PASSWORD@HOST:PORT")
	}
	return err
}

// open leaves a stream that exists as it is, so that an operator can tune it.
func (b *Bus) open(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.MaxAge, config.Metadata = retention, map[string]string{bornKey: time.Now().UTC().Format(time.RFC3339Nano)}
	return persist(ctx, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = b.js.CreateStream(ctx, config)
		}
		return stream, err
	})
}

// persist retries a request for as long as a cluster may take to elect a leader.
func persist[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          2,
		MaxInterval:         time.Second,
	}
	return backoff.Retry(ctx, func() (T, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		result, err := request(ctx)
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		passing := !refused || refusal.Code == 503 || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) ||
			refusal.ErrorCode == noPeers
		if !passing || errors.Is(err, nats.ErrConnectionClosed) || errors.Is(err, nats.ErrMaxPayload) ||
			errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(30*time.Second))
}

// noPeers is what a cluster answers while too few of its servers are up.
const noPeers jetstream.ErrorCode = 10005

func born(stream jetstream.Stream) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, stream.CachedInfo().Config.Metadata[bornKey])
	return t
}

// Tend watches the connection.
// It returns nil when ctx ends, or an error once the connection or the stream is permanently gone.
func (b *Bus) Tend(ctx context.Context) error {
	// A server that is starting may deny a stream that it has yet to load.
	for denials := 0; denials < 3; {
		select {
		case <-ctx.Done():
			return nil
		case <-b.closed:
			return errors.New("the connection to NATS is lost; the same command resumes when it is back")
		case <-time.After(2 * time.Second):
		}
		stream, err := b.js.Stream(ctx, streamName)
		if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && !born(stream).Equal(b.Born) {
			denials++
		} else {
			denials = 0
		}
	}
	return errors.New("NATS has lost its data; the same command resumes from the store")
}

// Ping fails unless the stream answers.
func (b *Bus) Ping(ctx context.Context) error {
	_, err := b.js.Stream(ctx, streamName)
	return err
}

// Close sends what is pending and closes the connection.
func (b *Bus) Close() { b.conn.Close() }
