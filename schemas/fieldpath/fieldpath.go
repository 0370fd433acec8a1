// Package fieldpath is the notation in which recipes name values inside JSON:
//
//	meta.url                a member of a member
//	paragraph[].form        in each element of an array; [*] and a leading $. are accepted too
//	pages.*.body            in each member of an object
//	{title,content}         several members, in that order
//	$                       the value itself
package fieldpath

import (
	"fmt"
	"slices"
	"strings"
)

// A Step leads to the members with these names, or is [Elements] or [Members].
type Step []string

// The names of the steps that take everything.
const (
	Elements = "[]"
	Members  = "*"
)

// Is reports whether the step is that one name.
func (s Step) Is(name string) bool { return len(s) == 1 && s[0] == name }

// Has reports whether the step leads to a member. Letter case and surrounding
// space make no difference.
func (s Step) Has(name string) bool {
	return s.Is(Members) || slices.ContainsFunc(s, func(own string) bool { return SameName(own, name) })
}

// SameName reports whether two field names are the same to a person.
func SameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// A Path is the steps from a value to some inside it.
type Path []Step

// Parse reads a path.
func Parse(text string) (Path, error) {
	rest := strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(text, "[*]", Elements), "$"), ".")
	path := Path{}
	if rest == "" && text != "" {
		return path, nil
	}
	for part := range strings.SplitSeq(rest, ".") {
		name, arrays := part, 0
		for ; strings.HasSuffix(name, Elements); arrays++ {
			name = strings.TrimSuffix(name, Elements)
		}
		names := []string{name}
		if len(name) > 1 && name[0] == '{' && name[len(name)-1] == '}' {
			names = strings.Split(name[1:len(name)-1], ",")
		}
		if name != "" || arrays == 0 {
			if slices.ContainsFunc(names, func(n string) bool { return n == "" || strings.ContainsAny(n, "[]{}$") }) {
				return nil, fmt.Errorf("%q is not a path such as text, meta.url, paragraph[].form or {title,content}", text)
			}
			path = append(path, names)
		}
		path = append(path, slices.Repeat(Path{{Elements}}, arrays)...)
	}
	return path, nil
}

// MustParse is [Parse] for a path that is known to be valid.
func MustParse(text string) Path {
	path, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return path
}

func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		if i > 0 && !step.Is(Elements) {
			text.WriteByte('.')
		}
		if len(step) == 1 {
			text.WriteString(step[0])
		} else {
			text.WriteString("{" + strings.Join(step, ",") + "}")
		}
	}
	if len(p) == 0 {
		return "$"
	}
	return text.String()
}

// Matches reports whether a path of single names is one that p leads along.
func (p Path) Matches(plain Path) bool {
	return slices.EqualFunc(p, plain, func(step, other Step) bool { return step.Has(other[0]) })
}

// CutAtArray divides a path after its first [], or before its start if it has none.
func (p Path) CutAtArray() (through, rest Path) {
	i := slices.IndexFunc(p, func(s Step) bool { return s.Is(Elements) })
	return p[: i+1 : i+1], p[i+1:]
}
