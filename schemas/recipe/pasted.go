package recipe

import (
	"errors"
	"regexp"
	"strings"
)

// A pasting is a mistake that comes with copying a recipe from a chat, a web page or another editor.
type pasting struct {
	pattern *regexp.Regexp
	message string
	// certain says that it is a mistake even if the file is valid YAML, where it would change a key or a value unseen.
	certain bool
}

const oddSpace = `[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`

const oddSpaceMessage = "has a no-break or wide space, which YAML takes for part of a word; replace it with an ordinary space"

var pastings = []pasting{
	{
		regexp.MustCompile("^\\s*(```|~~~)"),
		"is a Markdown code fence; delete the fence's lines, and keep what is between them",
		true,
	},
	{
		regexp.MustCompile(`^[ -]*` + oddSpace + `|^[ -]*[\w.]+` + oddSpace + `*: *` + oddSpace + `|^[ -]*[\w.]+` + oddSpace),
		oddSpaceMessage,
		true,
	},
	{
		regexp.MustCompile(`[,\[{] *` + oddSpace + `|[,{] *\w+: *` + oddSpace + `|` + oddSpace + ` *([,\]}#]|$)`),
		oddSpaceMessage,
		true,
	},
	{regexp.MustCompile(`^[ -]*\t\s*\S`), "is indented with a tab, which YAML does not allow; indent with spaces", false},
}

// quotedOrComment matches the parts of a line in which any character is allowed.
var quotedOrComment = regexp.MustCompile(`"([^"\\]|\\.)*"|'[^']*'|(^\s*|\s)#.*`)

// pastingMistake returns a [*Problem] for the first one, or nil. invalid says that the file is not valid YAML.
func (r *Recipe) pastingMistake(invalid bool) error {
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(string(r.text), "\ufeff")) {
		number++
		line = quotedOrComment.ReplaceAllStringFunc(strings.TrimRight(line, "\r\n"), func(part string) string {
			if strings.HasPrefix(strings.TrimSpace(part), "#") {
				return ""
			}
			return `""`
		})
		for _, p := range pastings {
			if (p.certain || invalid) && p.pattern.MatchString(line) {
				return &Problem{File: r.file, Line: number, Err: errors.New("the line " + p.message)}
			}
		}
	}
	return nil
}
