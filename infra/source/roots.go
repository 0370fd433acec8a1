package source

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Roots is the folders and URL prefixes that a published corpus may come from.
type Roots []string

// NewRoots makes local roots absolute, and refuses one that is no folder.
func NewRoots(given []string) (roots Roots, err error) {
	for _, root := range given {
		if !IsURL(root) {
			if root, err = filepath.Abs(root); err != nil {
				return nil, err
			}
			if info, err := os.Stat(root); err != nil || !info.IsDir() {
				return nil, fmt.Errorf("%s is not a folder", root)
			}
		} else if u, err := url.Parse(root); err != nil || u.Host == "" {
			return nil, fmt.Errorf("%s must name a bucket or host", root)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// Of returns the root that holds a path, going by its spelling. Passing that
// root to [List] deals with links and redirects.
func (r Roots) Of(path string) (root string, ok bool) {
	i := slices.IndexFunc(r, func(root string) bool { return Within(path, root) })
	if i < 0 {
		return "", false
	}
	return r[i], true
}

// Within reports whether a path is spelled as one at or under root. A path
// with a ".." in it never is, however that is escaped.
func Within(path, root string) bool {
	plain := path
	if strings.HasPrefix(path, "http") || strings.HasPrefix(path, "hf:") {
		plain, _, _ = strings.Cut(path, "?")
		for range 3 { // some servers unescape more than once
			if unescaped, err := url.PathUnescape(plain); err == nil {
				plain = unescaped
			}
		}
	}
	segments := strings.FieldsFunc(plain, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	return !slices.Contains(segments, "..") && strings.HasPrefix(path+"/", strings.TrimSuffix(root, "/")+"/")
}
