package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func startNATS(ctx context.Context, running *sync.WaitGroup, dir, password string) (string, error) {
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Username: "nuruk", Password: password,
		JetStream: true, StoreDir: dir,
		SyncAlways: true, // by default, two minutes of acknowledged events can be lost
		NoSigs:     true, Logtime: true,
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
	return fmt.Sprintf("nats://nuruk:%s@%s", password, nats.Addr()), nil
}
