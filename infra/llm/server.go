package llm

import (
	"context"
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
	"nuruk/schemas/run"
)

// idleFor is how long a server outlives its last shard. It is short, since
// training may want the same GPU.
const idleFor = 3 * time.Second

// A server is `transformers serve` on one model. It starts with the first
// request that has no stored reply, and again after it has died.
type server struct {
	llm    run.LLM
	logDir string
	users  atomic.Int64

	mu      sync.Mutex
	client  *client
	stop    func()
	stopped chan struct{}
}

func (s *server) use(notes func(string)) (ask Ask, release func()) {
	s.users.Add(1)
	ask = func(ctx context.Context, request Request) (Reply, error) {
		c, err := s.running(ctx, notes)
		if err != nil {
			return Reply{}, fmt.Errorf("serve %s: %w", s.llm.Model, err)
		}
		reply, err := c.ask(ctx, request)
		if err != nil && ctx.Err() == nil {
			// No one else will mend this server, so a failure is not one to wait out.
			return reply, fmt.Errorf("%s (see %s)", err.Error(), s.logPath())
		}
		return reply, err
	}
	return ask, func() {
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

func (s *server) running(ctx context.Context, notes func(string)) (*client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		select {
		case <-s.stopped:
		default:
			return s.client, nil
		}
	}
	var err error
	s.client, err = s.start(ctx, notes)
	return s.client, err
}

func (s *server) logPath() string {
	return filepath.Join(s.logDir, url.PathEscape(filepath.Base(s.llm.Model))+".log")
}

func (s *server) start(ctx context.Context, notes func(string)) (*client, error) {
	py, err := python.Torch().Install(ctx, notes)
	if err != nil {
		return nil, err
	}
	address, err := loopback.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	log, err := disk.Append(s.logPath())
	if err != nil {
		return nil, err
	}
	notes(fmt.Sprintf("starting a server for %s, which downloads it on first use (log: %s)", s.llm.Model, s.logPath()))

	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	s.stop, s.stopped = stop, stopped
	var exit error
	go func() {
		defer close(stopped)
		defer log.Close()
		host, port, _ := net.SplitHostPort(address)
		exit = py.Run(life, python.Command{
			Module: "transformers.cli.transformers",
			Args:   []string{"serve", s.llm.Model, "--host", host, "--port", port},
			Output: log,
		})
	}()

	llm := s.llm
	llm.Endpoints, llm.APIKeyEnv = []string{"http://" + address + "/v1"}, ""
	c := newClient(llm)
	for {
		select {
		case <-ctx.Done():
			stop()
			return nil, ctx.Err()
		case <-stopped:
			return nil, fmt.Errorf("the server stopped (see %s): %w", s.logPath(), exit)
		case <-time.After(200 * time.Millisecond):
			if _, err := call(ctx, c.http, http.MethodGet, "http://"+address+"/health", "", nil); err == nil {
				return c, nil
			}
		}
	}
}
