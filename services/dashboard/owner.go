package dashboard

import (
	"net"
	"net/http"
	"net/netip"
	"os"

	"github.com/prometheus/procfs"
)

// fromOwner reports whether a request over loopback comes from a process of this user's. The kernel lists each
// socket with its owner. That holds for a port which ssh forwards too, since the user's own sshd makes the connection.
func fromOwner(r *http.Request) bool {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if err != nil || !isTCP {
		return false
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	owns := func(list func() (procfs.NetTCP, error)) bool {
		sockets, _ := list() // a machine may have no IPv6
		for _, s := range sockets {
			isClient := int(s.LocalPort) == int(client.Port()) && s.LocalAddr.Equal(client.Addr().AsSlice()) &&
				int(s.RemPort) == server.Port && s.RemAddr.Equal(server.IP)
			if isClient && s.Inode != 0 { // one that has been closed has no inode, and is listed as root's
				return int(s.UID) == os.Geteuid()
			}
		}
		return false
	}
	//nolint:staticcheck // netlink is faster, and a page makes one request in two seconds
	return owns(proc.NetTCP) || owns(proc.NetTCP6)
}
