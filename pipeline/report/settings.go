package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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
	var walk func(prefix string, value gjson.Result)
	walk = func(prefix string, value gjson.Result) {
		if !value.IsObject() {
			flat[prefix] = value.String()
			return
		}
		for name, field := range value.Map() {
			walk(strings.TrimPrefix(prefix+"."+name, "."), field)
		}
	}
	walk("", gjson.ParseBytes(object))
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
