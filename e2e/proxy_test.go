package e2e

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func listen(t *testing.T, address string) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// A proxy passes connections on, and can cut them all.
type proxy struct{ open sync.Map }

func (p *proxy) forward(t *testing.T, listener net.Listener, to string) {
	t.Cleanup(p.cut)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				server, err := new(net.Dialer).DialContext(t.Context(), "tcp", to)
				if err != nil {
					return
				}
				p.open.Store(client, true)
				defer p.open.Delete(client)
				go func() {
					_, _ = io.Copy(server, client)
					_ = server.Close()
				}()
				_, _ = io.Copy(client, server)
			}()
		}
	}()
}

func (p *proxy) cut() {
	for client := range p.open.Range {
		_ = client.(net.Conn).Close()
	}
}
