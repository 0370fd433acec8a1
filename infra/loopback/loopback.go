// Package loopback finds ports that only this machine can reach.
package loopback

import (
	"context"
	"net"
)

// Listen listens on a free port.
func Listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// FreeAddress returns a HOST:PORT for a server that cannot be handed a listener.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := Listen(ctx)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
