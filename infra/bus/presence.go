package bus

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"nuruk/schemas/run"
)

// A Member is a process's answer to a roll call.
type Member struct {
	Services []string `json:"services"`
	// Sees reports whether the process can read all the files that the roll call named.
	Sees bool `json:"sees"`
}

func presence(pool string) string { return "nuruk-presence." + pool }

// Attend answers a pool's roll calls until leave is called, or the connection ends.
func (b *Bus) Attend(pool string, answer func([]run.File) Member) (leave func(), err error) {
	subscription, err := b.conn.Subscribe(presence(pool), func(msg *nats.Msg) {
		var files []run.File
		_ = json.Unmarshal(msg.Data, &files) // there may be none
		reply, _ := json.Marshal(answer(files))
		_ = msg.Respond(reply)
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = subscription.Unsubscribe() }, b.conn.Flush()
}

// Attended reports whether a pool has any worker, even one too busy to answer.
func (b *Bus) Attended(pool string) bool {
	_, err := b.conn.Request(presence(pool), nil, time.Second)
	return !errors.Is(err, nats.ErrNoResponders)
}

// RollCall returns the members of a pool that answer promptly.
func (b *Bus) RollCall(pool string, files ...run.File) (members []Member, err error) {
	question, err := json.Marshal(files)
	if err != nil {
		return nil, err
	}
	replies, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it ends with the connection too
	if err := b.conn.PublishRequest(presence(pool), replies.Subject, question); err != nil {
		return nil, err
	}
	for patience := 2 * time.Second; ; patience = 250 * time.Millisecond {
		var member Member
		if reply, err := replies.NextMsg(patience); err != nil {
			return members, nil // silence ends the call
		} else if json.Unmarshal(reply.Data, &member) == nil {
			members = append(members, member)
		}
	}
}
