package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"nuruk/tools/bench/internal/timed"
)

// scale runs two numbers of shards, so that a step which is not linear shows in the time per shard.
func (b bench) scale(ctx context.Context, most int) error {
	fmt.Print(
		"\n| Shards | Seconds | Milliseconds a shard | Core milliseconds a shard | Peak MB, all processes | Shards in the history | Largest event, bytes | Seconds for `status` |\n",
		strings.Repeat("| --- ", 8), "|\n")
	for _, shards := range []int{most / 10, most} {
		input := filepath.Join(b.dir, fmt.Sprint("tiny-", shards))
		if err := writeTiny(input, shards); err != nil {
			return err
		}
		err := b.project(ctx, input, tinyShards, func(dir string, r timed.Result) error {
			status, err := timed.Run(ctx, dir, b.nuruk, "status")
			if err != nil {
				return err
			}
			history, err := timed.Run(ctx, dir, b.nuruk, "query",
				"SELECT (SELECT count() FROM stage_metrics WHERE service = 'pack'), max(length(data)) FROM events")
			fmt.Printf("| %d | %.0f | %.1f | %.1f | %d | %s | %.1f |\n", shards, r.Wall.Seconds(),
				1000*r.Wall.Seconds()/float64(shards), 1000*r.CPU.Seconds()/float64(shards), r.All/1e6,
				strings.Join(strings.Fields(history.Output), " | "), status.Wall.Seconds())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
