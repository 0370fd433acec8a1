// Package migrations holds the history's schema, as goose applies it. A released file's statements never change.
// Each must be safe to run twice: ClickHouse has no transactions, and processes may migrate at once.
package migrations

import "embed"

// Files holds the migrations, named NNNN_what.sql.
//
//go:embed *.sql
var Files embed.FS
