package embedded

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nuruk/infra/python"
)

//go:embed chdb_server.py
var chdbServer []byte

// chdb is the Python process that holds the ClickHouse engine. It starts with
// the first query, and again after it has died.
type chdb struct {
	data    string
	scratch string          // private, and short enough to hold a socket
	wanted  chan chan error // asks for a process; answered if it ends
}

// serve keeps a process running, when one is wanted, until ctx ends.
func (c *chdb) serve(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case ended := <-c.wanted:
			ended <- fmt.Errorf("chDB stopped: %w", c.run(ctx))
		}
	}
}

func (c *chdb) run(ctx context.Context) error {
	py, installed := python.History().Find()
	if !installed {
		return errors.New("its Python environment is not installed")
	}
	script := filepath.Join(c.scratch, "chdb_server.py")
	if err := os.WriteFile(script, chdbServer, 0o600); err != nil {
		return err
	}
	defer os.Remove(c.socket())
	return py.Run(ctx,
		python.Command{Module: script, Args: []string{c.data, c.socket()}, Output: os.Stderr, Grace: 10 * time.Second})
}

func (c *chdb) socket() string { return filepath.Join(c.scratch, "socket") }

func (c *chdb) dial(ctx context.Context) (net.Conn, error) {
	ended := make(chan error, 1)
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", c.socket()); err == nil {
			return conn, nil
		}
		if len(ended) > 0 {
			return nil, <-ended
		}
		select {
		case c.wanted <- ended:
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// query runs statements in one session, and returns the last one's result.
func (c *chdb) query(ctx context.Context, format string, statements ...string) ([]byte, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := map[string]any{"format": format, "statements": statements}
	if err := json.MarshalEncode(jsontext.NewEncoder(conn, jsontext.AllowInvalidUTF8(true)), request); err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(conn)
	status, body, answered := bytes.Cut(reply, []byte("\n"))
	switch {
	case err != nil || !answered:
		return nil, errors.Join(errors.New("chDB did not answer"), err)
	case string(status) != "ok":
		return nil, errors.New(string(body))
	}
	return body, nil
}
