package recipe

import (
	"fmt"
	"time"

	"github.com/invopop/jsonschema"
)

// A Duration is a time above zero, written 90s, 30m or 1h30m.
type Duration time.Duration

func (d *Duration) setScalar(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a time such as 90s, 30m or 12h", text)
	}
	*d = Duration(parsed)
	return nil
}

// JSONSchema describes the spelling.
func (Duration) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ms|s|m|h))+$`}
}
