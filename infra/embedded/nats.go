package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats-server/v2/server"

	"nuruk/schemas/event"
)

// publisherFile holds the URL for publishers, who may add corpora, hear the
// answers and the ends of runs, and do nothing else.
const publisherFile = "publisher.url"

func startNATS(ctx context.Context, running *sync.WaitGroup, dir, password string) (string, error) {
	port, publisherPassword := lastPublisher(ctx, dir)
	publisher := &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{event.CorpusAddedSubject}},
		Subscribe: &server.SubjectPermission{Allow: []string{
			"_INBOX.>", event.CorpusAnswered{}.Type().Subject("*"), event.RunFinished{}.Type().Subject("*"),
		}},
	}
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1",
		Port: port,
		Users: []*server.User{
			{Username: "nuruk", Password: password},
			{Username: "publisher", Password: publisherPassword, Permissions: publisher},
		},
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: true, // by default, two minutes of acknowledged events can be lost
		NoSigs:     true,
		Logtime:    true,
	})
	if err != nil {
		return "", err
	}
	nats.ConfigureLogger()
	nats.Start()
	running.Go(func() {
		<-ctx.Done()
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(time.Minute) {
		return "", errors.New("not ready after a minute")
	}
	err = renameio.WriteFile(filepath.Join(dir, publisherFile),
		fmt.Appendf(nil, "nats://publisher:%s@%s\n", publisherPassword, nats.Addr()), 0o600)
	return fmt.Sprintf("nats://nuruk:%s@%s", password, nats.Addr()), err
}

// lastPublisher keeps publishers' URL the same from one start to the next,
// unless something else has taken its port.
func lastPublisher(ctx context.Context, dir string) (port int, password string) {
	last, err := url.Parse(readPublisher(dir))
	if err != nil || last.User == nil {
		return server.RANDOM_PORT, rand.Text()
	}
	password, _ = last.User.Password()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+last.Port())
	if err != nil || listener.Close() != nil {
		return server.RANDOM_PORT, password
	}
	port, _ = strconv.Atoi(last.Port())
	return port, password
}

func readPublisher(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, publisherFile))
	return strings.TrimSpace(string(data))
}

// PublisherURL returns where publishers connect to the embedded NATS.
func (c *Client) PublisherURL() string { return readPublisher(filepath.Join(c.home, "nats")) }
