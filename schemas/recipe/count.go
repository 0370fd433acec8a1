package recipe

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// A Count is a whole number that may be written 2000, 2_000, 2e3 or 2k. The
// suffixes are k, M, B (or G) and T, in powers of a thousand.
type Count int64

const countPattern = `^([0-9][0-9_]*(?:\.[0-9]+)?(?:[eE]\+?[0-9]+)?) ?([kKmMbBgGtT]?)$`

var countSyntax = regexp.MustCompile(countPattern)

func (c *Count) setScalar(text string) error {
	if parts := countSyntax.FindStringSubmatch(text); parts != nil {
		scale := map[string]float64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}[strings.ToLower(parts[2])]
		n, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64)
		n *= scale
		if err == nil && n < 1e18 && math.Abs(n-math.Round(n)) <= n*1e-12 {
			*c = Count(math.Round(n))
			return nil
		}
	}
	return fmt.Errorf("%q is not a count such as 2000, 32M or 1.5B", text)
}

// JSONSchema describes both spellings.
func (Count) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "integer"}, {Type: "string", Pattern: countPattern}}}
}
