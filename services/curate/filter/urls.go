package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/idna"
)

// A BlockList is the sorted hashes of hosts, each with any path, since public lists have millions.
type BlockList []uint64

// ParseBlockList reads an entry from each line. A # starts a comment.
func ParseBlockList(data []byte) (list BlockList, err error) {
	err = eachEntry(data, func(entry string) error {
		entry, _, _ = strings.Cut(entry, "#")
		host, path := split(strings.TrimSpace(entry))
		host = strings.TrimPrefix(strings.TrimPrefix(host, "*"), ".")
		if host == "" || strings.ContainsAny(host+path, " \t*\x00") {
			return fmt.Errorf("%.80q is not a host such as example.com, or one with a path", entry)
		}
		list = append(list, xxh3.HashString(host+path))
		return nil
	})
	slices.Sort(list)
	return list, err
}

// split is more lenient than net/url, which refuses much that crawls hold.
func split(address string) (host, path string) {
	if end := strings.IndexAny(address, "?#"); end >= 0 {
		address = address[:end]
	}
	if slash := strings.IndexByte(address, '/'); slash >= 0 && strings.HasPrefix(address[slash:], "//") {
		address = address[slash+2:]
	}
	host, path, _ = strings.Cut(strings.ToLower(address), "/")
	host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	host, _ = idna.ToASCII(strings.TrimSuffix(host, "."))
	return host, strings.TrimRight("/"+path, "/")
}

// Find returns the entry that blocks an address, or "". An entry covers the hosts and the folders beneath it.
func (l BlockList) Find(address string) string {
	if len(l) == 0 {
		return ""
	}
	for host, whole := split(address); host != ""; _, host, _ = strings.Cut(host, ".") {
		for path := whole; ; path = path[:strings.LastIndexByte(path, '/')] {
			if _, listed := slices.BinarySearch(l, xxh3.HashString(host+path)); listed {
				return host + path
			} else if path == "" {
				break
			}
		}
	}
	return ""
}
