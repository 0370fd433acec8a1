package main

import (
	"context"
	"strings"

	"nuruk/infra/history"
	"nuruk/pipeline/lifecycle"
)

type queryCmd struct {
	SQL    string `arg:"" help:"A query that only reads. SHOW TABLES lists the views."`
	JSON   bool   `xor:"format" help:"Print the rows as a JSON array."`
	CSV    bool   `xor:"format" help:"Print the rows as CSV under a header."`
	Format string `xor:"format" help:"Any ClickHouse output format, such as CSVWithNames. The default is a table, or TSV without a header when piped."`
}

func (c *queryCmd) Run(ctx context.Context, con *console) error {
	if err := lifecycle.InstallHistory(ctx, con.log); err != nil {
		return err
	}
	servers, err := joinServers(ctx)
	if err != nil {
		return err
	}
	defer servers.Leave()
	h, err := history.Open(servers.ClickHouse)
	if err != nil {
		return err
	}
	defer h.Close()
	if err := h.Migrate(ctx); err != nil {
		return err
	}
	if err := h.CheckReadOnly(ctx, c.SQL); err != nil {
		return err
	}
	format := c.format(con)
	w := con.out
	switch {
	case strings.HasPrefix(strings.ToLower(format), "csv"):
		w = &formulaGuard{w: con.out}
	case c.Format != "" && !isTerminal(con.rawOut): // it may be binary, and is for a program
		w = con.rawOut
	}
	return h.Print(ctx, w, c.SQL, format)
}

func (c *queryCmd) format(con *console) string {
	switch {
	case c.JSON:
		return "JSONEachRow"
	case c.CSV:
		return "CSVWithNames"
	case c.Format != "":
		return c.Format
	case isTerminal(con.rawOut):
		return "PrettyCompactNoEscapes"
	}
	return "TabSeparated"
}
