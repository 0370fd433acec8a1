// Package migrations holds the history's schema. Files are applied in order of
// their names, and a released one never changes. Each statement ends with a
// semicolon at the end of a line, and must be safe to run twice.
package migrations

import "embed"

// Files holds the migrations, named NNNN_what.sql.
//
//go:embed *.sql
var Files embed.FS
