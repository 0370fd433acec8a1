package llm

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"nuruk/infra/disk"
	"nuruk/infra/loopback"
	"nuruk/infra/python"
)

// idleFor is how long a server stays up after its last shard. It is short, since training may need the same GPU.
const idleFor = 3 * time.Second

//go:embed serve.py
var serveScript []byte

// A server is `transformers serve` on one model, behind a key that only this process knows. It starts with the first
// request that has no stored reply, and again after it has died.
type server struct {
	*Client
	logDir string
	users  atomic.Int64

	mu      sync.Mutex
	stop    func()
	stopped chan struct{}
}

// use keeps the server from stopping until release is called.
func (s *server) use() (release func()) {
	s.users.Add(1)
	return func() {
		time.AfterFunc(idleFor, func() {
			if s.users.Add(-1) == 0 {
				s.close()
			}
		})
	}
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		<-s.stopped
	}
}

func (s *server) ensure(ctx context.Context, notes func(string)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		select {
		case <-s.stopped:
		default:
			return nil
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.start(ctx, notes)
}

func (s *server) logPath() string {
	return filepath.Join(s.logDir, url.PathEscape(filepath.Base(s.model))+".log")
}

func (s *server) start(ctx context.Context, notes func(string)) error {
	py, err := python.Torch().Install(ctx, notes)
	if err != nil {
		return err
	}
	address, err := loopback.FreeAddress(ctx)
	if err != nil {
		return err
	}
	if err := disk.MakePrivate(s.logDir); err != nil {
		return err
	}
	log, err := disk.Append(s.logPath())
	if err != nil {
		return err
	}
	notes(fmt.Sprintf("starting a server for %s, which downloads it on first use (log: %s)", s.model, s.logPath()))

	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	s.stop, s.stopped = stop, stopped
	var exit error
	go func() {
		defer close(stopped)
		defer log.Close()
		host, port, _ := net.SplitHostPort(address)
		exit = py.RunSource(life, serveScript, python.Command{
			Args:   []string{"serve", s.model, "--host", host, "--port", port},
			Env:    []string{"NURUK_SERVER_KEY=" + s.key},
			Output: log,
		})
	}()

	for {
		select {
		case <-ctx.Done():
			stop()
			<-stopped
			return ctx.Err()
		case <-stopped:
			return fmt.Errorf("the server stopped (see %s): %w", s.logPath(), exit)
		case <-time.After(200 * time.Millisecond):
			if _, err := s.call(ctx, http.MethodGet, "http://"+address+"/health", nil); err == nil {
				s.balancer.Set([]string{"http://" + address + "/v1"})
				return nil
			}
		}
	}
}
