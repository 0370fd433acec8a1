package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Change is a setting that differs. One that is not given is empty.
type Change struct {
	Name string `json:"name"`
	Was  string `json:"was"`
	Is   string `json:"is"`
}

// Flatten returns the values of a JSON object under names such as slurm.partition.
func Flatten(object []byte) map[string]string {
	flat := map[string]string{}
	var walk func(prefix string, value jsontext.Value)
	walk = func(prefix string, value jsontext.Value) {
		var fields map[string]jsontext.Value
		var text string
		if json.Unmarshal(value, &text) == nil {
			flat[prefix] = text
		} else if json.Unmarshal(value, &fields) != nil {
			flat[prefix] = string(value)
		}
		for name, field := range fields {
			walk(strings.TrimPrefix(prefix+"."+name, "."), field)
		}
	}
	walk("", object)
	return flat
}

// Differences returns them in the order of their names.
func Differences(was, is map[string]string) (all []Change) {
	names := maps.Clone(was)
	maps.Copy(names, is)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if was[name] != is[name] {
			all = append(all, Change{name, was[name], is[name]})
		}
	}
	return all
}
