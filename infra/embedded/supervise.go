package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// The files in the home by which clients and the supervisor find each other.
const clientsLock, supervisorLock, serversFile = "clients.lock", "supervisor.lock", "servers.json"

// Supervise is the whole life of a supervisor process: the process must exit
// when it returns. args are the home, then the servers to run.
func Supervise(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New("nuruk starts the supervisor by itself")
	}
	home, wanted := args[0], args[1:]
	syscall.CloseOnExec(3)
	ready := os.NewFile(3, "ready")

	// These locks are released only when the process exits, so the next supervisor finds the ports and folders free.
	alive, clients := flock.New(filepath.Join(home, supervisorLock)), flock.New(filepath.Join(home, clientsLock))
	defer runtime.KeepAlive([]*flock.Flock{alive, clients})
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	err := alive.Lock()
	if err == nil {
		err = startServers(ctx, &running, home, wanted)
	}
	if err != nil {
		fmt.Fprintln(ready, err)
		return err
	}
	_ = ready.Close()
	defer os.Remove(filepath.Join(home, serversFile))

	alone := make(chan error, 1)
	go func() { alone <- clients.Lock() }()
	select {
	case err = <-alone:
	case <-ctx.Done():
	}
	return err
}

// A starter starts a server on loopback, with its data in dir, and returns its
// URL. The server stops when ctx ends, and running waits for that.
type starter func(ctx context.Context, running *sync.WaitGroup, dir, password string) (url string, err error)

func startServers(ctx context.Context, running *sync.WaitGroup, home string, wanted []string) (err error) {
	found := servers{PID: os.Getpid()}
	found.Host, _ = os.Hostname()
	for _, server := range []struct {
		name, dir string
		start     starter
		url       *string
	}{
		{"NATS", "nats", startNATS, &found.NATS},
		{"S3", "s3", startS3, &found.S3},
		{"CLICKHOUSE", "clickhouse", startClickHouse, &found.ClickHouse},
	} {
		if !slices.Contains(wanted, server.name) {
			continue
		}
		dir := filepath.Join(home, server.dir)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if *server.url, err = server.start(ctx, running, dir, rand.Text()); err != nil {
			return fmt.Errorf("start %s: %w", server.dir, err)
		}
	}
	data, err := json.Marshal(found)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(home, serversFile), data, 0o600)
}
