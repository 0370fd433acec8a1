package dedup

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"nuruk/infra/store"
	"nuruk/pipeline/shardfile"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
)

// originals reads single documents of other shards. It keeps the last few blocks, since they are asked for in order.
type originals struct {
	store   *store.Store
	kept    *lru.Cache[string, []byte]
	loading singleflight.Group
}

func newOriginals(s *store.Store) *originals {
	kept, _ := lru.New[string, []byte](4 * store.AtOnce)
	return &originals{store: s, kept: kept}
}

func (o *originals) get(ctx context.Context, from run.Signature, row int) (shard.Document, error) {
	table, err := o.once(from.Blocks.BLAKE3, func() ([]byte, error) { return o.store.Get(ctx, from.Blocks) })
	if err != nil {
		return shard.Document{}, err
	}
	return shardfile.Blocks(table).Document(row, func(n int) ([]byte, error) {
		return o.once(fmt.Sprint(from.Docs.BLAKE3, "/", n), func() ([]byte, error) {
			start, end, crc := shardfile.Blocks(table).Range(n)
			block, err := o.store.GetRange(ctx, from.Docs, start, end, crc)
			if err != nil {
				return nil, err
			}
			return shardfile.DecodeBlock(block)
		})
	})
}

func (o *originals) once(key string, load func() ([]byte, error)) ([]byte, error) {
	data, err, _ := o.loading.Do(key, func() (any, error) {
		if data, have := o.kept.Get(key); have {
			return data, nil
		}
		data, err := load()
		if err == nil {
			o.kept.Add(key, data)
		}
		return data, err
	})
	return data.([]byte), err
}
