package bus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/propagation"

	"nuruk/schemas/event"
)

const roundHeader = "nuruk-round"

// encode gives equal events equal ids,
// so that an event which is published again after a crash is recognized as a duplicate.
func encode(ctx context.Context, pool string, e event.Event) (*nats.Msg, error) {
	body, err := json.Marshal(e, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return message(ctx, pool, e.Type(), body), nil
}

func message(ctx context.Context, pool string, t event.Type, body []byte) *nats.Msg {
	msg := nats.NewMsg(t.Subject(pool))
	msg.Data = body
	id := contentID(msg.Subject, body)
	headers := propagation.MapCarrier{
		jetstream.MsgIDHeader: id,
		"ce-id":               id,
		"ce-specversion":      "1.0",
		"ce-source":           "nuruk",
		"ce-type":             fmt.Sprintf("nuruk.%s.v%d", t, event.Version),
		"ce-time":             time.Now().UTC().Format(time.RFC3339Nano),
		"ce-datacontenttype":  "application/json",
	}
	propagation.TraceContext{}.Inject(ctx, headers)
	for name, value := range headers {
		msg.Header.Set(name, value)
	}
	return msg
}

func contentID(subject string, body []byte) string {
	sum := sha256.Sum256(append([]byte(subject+" "), body...))
	return hex.EncodeToString(sum[:16])
}

// A Message is an event as it was delivered. Its headers are all optional.
type Message struct{ jetstream.Msg }

// Type returns the event's type.
func (m Message) Type() event.Type { return event.TypeOf(m.Subject()) }

// ID returns an id that every copy of the event shares.
func (m Message) ID() string {
	if id := m.Headers().Get("ce-id"); id != "" {
		return id
	}
	return contentID(m.Subject(), m.Data())
}

// Version returns the version of the event's body.
func (m Message) Version() int {
	name := m.Headers().Get("ce-type")
	if version, err := strconv.Atoi(name[strings.LastIndexByte(name, 'v')+1:]); err == nil {
		return version
	}
	return 1
}

// Round returns how often the event has been sent again after a failure.
func (m Message) Round() int {
	round, _ := strconv.Atoi(m.Headers().Get(roundHeader))
	return round
}

// Time returns when the stream took the event.
func (m Message) Time() time.Time { return m.metadata().Timestamp }

// Deliveries returns how often its queue has handed the event out, from 1.
func (m Message) Deliveries() int { return int(m.metadata().NumDelivered) }

// Waiting returns how many events were behind it in its queue.
func (m Message) Waiting() int { return int(m.metadata().NumPending) }

func (m Message) metadata() *jetstream.MsgMetadata {
	if metadata, err := m.Metadata(); err == nil {
		return metadata
	}
	return &jetstream.MsgMetadata{}
}

// Place returns what the event is about, as far as its body says.
func (m Message) Place() (place event.Place) {
	_ = json.Unmarshal(m.Data(), &place)
	return place
}

// Decode reads the body into an event.
func (m Message) Decode(e any) error {
	if m.Version() > event.Version {
		return fmt.Errorf("event %s has version %d, and this nuruk reads up to %d; upgrade it", m.Type(), m.Version(), event.Version)
	}
	if err := json.Unmarshal(m.Data(), e); err != nil {
		return fmt.Errorf("read event %s: %w", m.Type(), err)
	}
	return nil
}

// Event returns a pointer to the event, or nil if this build cannot read it.
func (m Message) Event() event.Event {
	if e := event.New(m.Type()); e != nil && m.Decode(e) == nil {
		return e
	}
	return nil
}

// Trace returns ctx with the publisher's span as the parent.
func (m Message) Trace(ctx context.Context) context.Context {
	headers := propagation.MapCarrier{"traceparent": m.Headers().Get("traceparent"), "tracestate": m.Headers().Get("tracestate")}
	return propagation.TraceContext{}.Extract(ctx, headers)
}
