package history

import "strings"

// Values are texts for a query, by name.
type Values map[string]string

// Fill puts each value, quoted, wherever a query has its {name}.
func (v Values) Fill(sql string) string {
	var pairs []string
	for name, value := range v {
		pairs = append(pairs, "{"+name+"}", Literal(value))
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}

// Literal quotes a text for use in SQL.
func Literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// Identifier quotes a name for use in SQL.
func Identifier(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}
