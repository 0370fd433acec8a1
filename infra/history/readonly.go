package history

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

var (
	// quoted matches a text or a name in a query that ClickHouse has formatted.
	quoted = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`")
	// reachesFiles matches what ClickHouse's readonly setting lets through: writing the result to a file,
	// the file function however it is called, and a query that is made from a text.
	reachesFiles = regexp.MustCompile(
		`(?i)\bINTO OUTFILE\b|\bFROM INFILE\b|\b(file|eval|catboostEvaluate)\(|\bAPPLY\W+file\b|\b(array|map)\w*\(\s*file,`)
)

// CheckReadOnly refuses a user's query if it is more than one statement, or could read or write a file.
// It has ClickHouse's own parser spell the query out, so no comment or quoting hides anything.
func (h *History) CheckReadOnly(ctx context.Context, sql string) error {
	var formatted string
	err := h.conn.QueryRow(ctx, "SELECT formatQuerySingleLine(unhex(?))", hex.EncodeToString([]byte(sql))).Scan(&formatted)
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		message, _, _ := strings.Cut(exception.Message, "In scope SELECT formatQuery")
		return errors.New(strings.TrimRight(message, ": "))
	} else if err != nil {
		return err
	}
	if found := reachesFiles.FindString(quoted.ReplaceAllString(formatted, "''")); found != "" {
		return fmt.Errorf("a query may only read the history, and %s can reach files; to save a result, redirect the output",
			strings.TrimRight(found, "(,"))
	}
	return nil
}

// forbidWrites adds readonly to a query's settings. An account that has it already may not set it.
func (h *History) forbidWrites(ctx context.Context, settings clickhouse.Settings) error {
	level := h.accountReadonly.Load()
	if level == nil {
		level = new(uint8)
		if err := h.conn.QueryRow(ctx, "SELECT toUInt8(getSetting('readonly'))").Scan(level); err != nil {
			return err
		}
		h.accountReadonly.Store(level)
	}
	switch *level {
	case 0:
		settings["readonly"] = 1
	case 1:
		return errors.New("the ClickHouse account has readonly=1, and so cannot choose how results are written; give it readonly=2")
	}
	return nil
}
