package embedded

import "strings"

// The front turns settings and query parameters into SET statements, so it alone has to quote.

// literal quotes a text for use in SQL.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// identifier quotes a name for use in SQL.
func identifier(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}
