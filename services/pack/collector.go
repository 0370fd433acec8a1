package pack

import (
	"context"
	"sync"

	"nuruk/infra/ledger"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// A collector finds out when a corpus has all its shards.
//
// It walks the run's records in input order and stops at the first that is
// missing. Every writer of a record is followed by a walk, so the last one sees
// them all, whichever process it is in. No counter is shared, a copy of an
// event changes nothing, and a process reads each record once.
type collector struct {
	mu         sync.Mutex
	file, next int  // the shard to look for
	count      *int // of that file's shards, once known
	shards     []run.PackedShard
}

func (c *collector) advance(ctx context.Context, r *ledger.Run, corpus *run.Corpus) (shards []run.PackedShard, complete bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; c.file < len(corpus.Files); c.file, c.next, c.count = c.file+1, 0, nil {
		if c.count == nil {
			if c.count, err = r.ShardCount(corpus.Name, c.file).Get(ctx); c.count == nil {
				return nil, false, err
			}
		}
		for ; c.next < *c.count; c.next++ {
			shard, err := r.Shard(corpus.Name, event.ShardID(c.file, c.next)).Get(ctx)
			if shard == nil {
				return nil, false, err
			}
			c.shards = append(c.shards, *shard)
		}
	}
	return c.shards, true, nil
}
