package source

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A keyPattern is a file, folder or glob among keys that a server lists flat.
type keyPattern string

// prefix returns what every match starts with.
func (p keyPattern) prefix() string {
	if glob := strings.IndexAny(string(p), "*?[{"); glob >= 0 {
		return string(p[:glob])
	}
	return string(p)
}

// folder returns the deepest folder that surely holds every match, with its slash.
func (p keyPattern) folder() string { return p.prefix()[:strings.LastIndexByte(p.prefix(), '/')+1] }

// name returns a matching key's name within the corpus.
func (p keyPattern) name(key string) (name string, matches bool) {
	if inFolder, ok := strings.CutPrefix(key, strings.TrimPrefix(strings.TrimSuffix(string(p), "/")+"/", "/")); ok {
		return inFolder, true
	} else if key == string(p) || doublestar.MatchUnvalidated(andBeneath(string(p)), key) {
		return strings.TrimPrefix(key, p.folder()), true
	}
	return "", false
}

// andBeneath widens a glob to all that is in the folders which it matches.
func andBeneath(pattern string) string {
	if strings.HasSuffix(pattern, "**") {
		return pattern
	}
	// A comma that is part of a name must not become a separator.
	var escaped strings.Builder
	depth := 0
	for _, r := range pattern {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && depth == 0:
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return fmt.Sprintf("{%s,%[1]s/**}", escaped.String())
}
