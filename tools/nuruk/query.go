package main

import (
	"context"

	"nuruk/internal/infra/history"
)

type queryCmd struct {
	SQL    string `arg:"" help:"A query that only reads. SHOW TABLES lists the views."`
	JSON   bool   `xor:"format" help:"Print the rows as a JSON array."`
	Format string `xor:"format" help:"Any ClickHouse output format, such as CSVWithNames. The default is a table, or TSV without a header when piped."`
}

func (c *queryCmd) Run(ctx context.Context, con *console) error {
	if err := installHistory(ctx, con.log); err != nil {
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
	format := "TabSeparated"
	switch {
	case c.JSON:
		format = "JSONEachRow"
	case c.Format != "":
		format = c.Format
	case isTerminal(con.out):
		format = "PrettyCompactNoEscapes"
	}
	return h.Print(ctx, con.out, c.SQL, format)
}
