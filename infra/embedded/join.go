// Package embedded runs real NATS, S3 and ClickHouse servers for a home folder.
//
// They live in one supervisor process, which the first command starts and later
// ones join. File locks tie them together, because the system releases those
// however a process ends:
//
//	clients.lock     shared by the clients; the supervisor exits once it can have it alone
//	supervisor.lock  held for the supervisor's life
//	start.lock       held by the client that is looking for a supervisor, or starting one
package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"nuruk/infra/clock"
	"nuruk/infra/disk"
)

// Subcommand is the first argument with which the running binary is started
// again as the supervisor. Its main must pass the others to [Supervise].
const Subcommand = "supervise"

const poll = 10 * time.Millisecond

// headroom is the free space at which work stops. NATS shuts its streams once a write fails.
const headroom = 32 << 20

// URLs says where the three servers are, with their credentials.
type URLs struct {
	NATS       string `json:"nats,omitempty"`
	S3         string `json:"s3,omitempty"`
	ClickHouse string `json:"clickhouse,omitempty"`
}

// URLsFromEnv returns the outside servers that the environment names.
func URLsFromEnv() URLs {
	return URLs{NATS: os.Getenv("NURUK_NATS_URL"), S3: os.Getenv("NURUK_S3_URL"), ClickHouse: os.Getenv("NURUK_CLICKHOUSE_URL")}
}

// missing names the servers that have no URL.
func (u URLs) missing() []string {
	var names []string
	for _, server := range [][2]string{{"NATS", u.NATS}, {"S3", u.S3}, {"CLICKHOUSE", u.ClickHouse}} {
		if server[1] == "" {
			names = append(names, server[0])
		}
	}
	return names
}

// servers is the content of the file in which a supervisor records its addresses.
type servers struct {
	URLs
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

// A Client keeps a home's servers running until it leaves.
type Client struct {
	URLs
	home    string
	present *flock.Flock // nil when every server is outside
}

// Join returns the outside servers, and embedded ones in place of the rest.
func Join(ctx context.Context, home string, outside URLs) (*Client, error) {
	c := &Client{URLs: outside, home: home}
	if len(outside.missing()) == 0 {
		return c, nil
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("create NURUK_HOME: %w", err)
	}
	// This waits while a supervisor is shutting down.
	c.present = flock.New(filepath.Join(home, clientsLock))
	if _, err := c.present.TryRLockContext(ctx, poll); err != nil {
		return nil, fmt.Errorf("join the servers in %s: %w", home, err)
	}
	if err := c.find(ctx); err != nil {
		c.Leave()
		return nil, fmt.Errorf("join the servers in %s: %w", home, err)
	}
	return c, nil
}

func (c *Client) find(ctx context.Context) error {
	unlock, err := disk.Lock(ctx, filepath.Join(c.home, "start.lock"), func() {})
	if err != nil {
		return err
	}
	defer unlock()
	for tries := 1; !c.supervised(); tries++ {
		// A port that was free when it was chosen may be taken before it is bound. Any other fault just shows three times.
		if err := c.start(); err != nil && tries == 3 {
			return err
		}
	}
	data, err := os.ReadFile(filepath.Join(c.home, serversFile))
	if err != nil {
		return err
	}
	var running servers
	if err := json.Unmarshal(data, &running); err != nil {
		return err
	}
	if host, _ := os.Hostname(); host != running.Host {
		return fmt.Errorf("they are running on %s; use that machine, or another NURUK_HOME", running.Host)
	}
	c.URLs = URLs{cmp.Or(c.NATS, running.NATS), cmp.Or(c.S3, running.S3), cmp.Or(c.ClickHouse, running.ClickHouse)}
	if missing := c.missing(); len(missing) > 0 {
		return fmt.Errorf("the command that started them has NURUK_%s_URL set; set it here too", missing[0])
	}
	return nil
}

// start returns when the supervisor is ready. It tells so by closing a pipe,
// after writing to it what went wrong, if anything did.
func (c *Client) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(c.logPath(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	ready, readyWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()

	cmd := exec.Command(self, append([]string{Subcommand, c.home}, c.missing()...)...) //nolint:noctx // it outlives this client
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{readyWriter}
	cmd.Env = append(os.Environ(), "NURUK_CACHE="+disk.Cache()) // made absolute, as it changes its directory
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}        // beyond the reach of this terminal's Ctrl-C
	err = cmd.Start()
	_ = readyWriter.Close()
	if err != nil {
		return err
	}
	if failure, _ := io.ReadAll(ready); len(failure) > 0 || !c.supervised() {
		_ = cmd.Wait()
		return fmt.Errorf("they did not start: %s (see %s)", bytes.TrimSpace(failure), c.logPath())
	}
	go cmd.Wait() //nolint:errcheck // only reaps it
	return nil
}

func (c *Client) logPath() string { return filepath.Join(c.home, "supervisor.log") }

func (c *Client) supervised() bool {
	return !free(filepath.Join(c.home, supervisorLock), (*flock.Flock).TryRLock)
}

// free reports whether nobody holds the lock at this moment.
func free(path string, try func(*flock.Flock) (bool, error)) bool {
	lock := flock.New(path)
	defer lock.Close()
	taken, err := try(lock)
	return taken || err != nil
}

// Watch returns an error if the supervisor dies or its disk fills, or nil when ctx ends.
func (c *Client) Watch(ctx context.Context) error {
	for clock.Sleep(ctx, time.Second) {
		if c.present == nil {
			continue
		}
		if err := disk.Fits(c.home, headroom); err != nil {
			return fmt.Errorf("the disk is full: %w; free some space, as with nuruk gc, and the same command resumes", err)
		}
		if !c.supervised() {
			return errors.New("the embedded servers have stopped (see " + c.logPath() + "); the same command resumes")
		}
	}
	return nil
}

// Leave disconnects from the servers. The last client to leave waits for them to stop.
func (c *Client) Leave() {
	if c.present == nil {
		return
	}
	_ = c.present.Close()
	clients := c.present.Path()
	for deadline := time.Now().Add(30 * time.Second); c.supervised() && time.Now().Before(deadline); time.Sleep(poll) {
		if !free(clients, (*flock.Flock).TryLock) && free(clients, (*flock.Flock).TryRLock) {
			return // another client is still here
		}
	}
}
