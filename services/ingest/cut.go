package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"nuruk/infra/source"
	"nuruk/infra/unorm"
	"nuruk/infra/worker"
	"nuruk/schemas/artifact"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

// maxRecords bounds a shard of documents that are empty or tiny.
const maxRecords = 200_000

// cutFile ends a shard with the record that fills it, so the boundaries depend
// on the file alone.
func (s *Service) cutFile(ctx context.Context, file run.File, reading run.Reading, publish func(cut) error) (cuts, error) {
	var (
		all     cuts
		pending shard.Sifted
		size    int
		texts   = xxh3.New()
	)
	flush := func() error {
		sifted, err := s.Store.PutSifted(ctx, pending)
		if err != nil {
			return err
		}
		origin := event.Origin{ByPlace: artifact.KeyOf("place", file.Name, len(all)), ByText: artifact.KeyOf("text", texts.Sum128().Bytes())}
		all, pending, size = append(all, cut{sifted, origin}), shard.Sifted{}, 0
		texts.Reset()
		return publish(all[len(all)-1])
	}
	err := read(ctx, file, reading, func(verdict shard.Verdict) error {
		pending.Add(verdict)
		_, _ = texts.WriteString(verdict.Keep.Text)
		size += len(verdict.Keep.Text) + len(verdict.Drop.Raw)
		if size >= reading.ShardSize || len(pending.Kept)+len(pending.Drops) >= maxRecords {
			return flush()
		}
		return nil
	})
	if err == nil && len(pending.Kept)+len(pending.Drops) > 0 {
		err = flush()
	}
	return all, err
}

// read passes each record of a file to take. A fault in the file's content is
// permanent; one in reaching it, or in take, is not.
func read(ctx context.Context, file run.File, reading run.Reading, take func(shard.Verdict) error) error {
	opened, err := source.Open(ctx, file)
	if errors.Is(err, source.ErrChanged) {
		return worker.Permanent(err)
	} else if err != nil {
		return err
	}
	defer opened.Close()
	content := &source.Watched{Reader: opened}
	var takeErr error
	err = format.Read(format.File{Name: file.Name, Size: file.Size, Content: content}, cmp.Or(reading.Text, "text"), func(record format.Record) error {
		takeErr = cmp.Or(ctx.Err(), take(judge(file, record)))
		return takeErr
	})
	switch {
	case takeErr != nil:
		return takeErr
	case content.Err() != nil:
		return fmt.Errorf("read %s: %w", file.URL, content.Err())
	case err != nil:
		return worker.Permanent(fmt.Errorf("%s: %w", file.URL, err))
	}
	return nil
}

var nfc = sync.OnceValue(func() *unorm.Form { return unorm.NFC("") })

// judge makes the only changes to text that follow decoding: it drops a BOM,
// turns CRLF into LF, and composes to NFC.
func judge(file run.File, record format.Record) shard.Verdict {
	ref := shard.Ref{ID: record.ID, Source: file.Name, Record: record.Number}
	text := nfc().String(strings.ReplaceAll(strings.TrimPrefix(record.Text, "\ufeff"), "\r\n", "\n"))
	switch {
	case record.Err != nil:
		return shard.Verdict{Drop: shard.Drop{Ref: ref, Reason: shard.Unreadable, Detail: strings.ToValidUTF8(record.Err.Error(), "\ufffd"), Raw: record.Raw}}
	case strings.TrimSpace(text) == "":
		return shard.Verdict{Drop: shard.Drop{Ref: ref, Reason: "empty"}}
	}
	return shard.Verdict{Keep: shard.Document{Ref: ref, Text: text}}
}
