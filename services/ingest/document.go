package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"nuruk/infra/unorm"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/schemas/shard"
	"nuruk/services/ingest/format"
)

func valid(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

func refOf(record format.Record) shard.Ref {
	return shard.Ref{ID: valid(record.ID), Source: valid(record.Source), Offset: record.Offset, Record: record.Number}
}

// Judge makes a document of a record, and says whether it is dropped. The text
// is set either way.
func Judge(record format.Record, reading run.Reading) shard.Verdict {
	ref := refOf(record)
	for _, name := range reading.Metadata {
		if value := record.Fields[name]; value != nil {
			if ref.Metadata == nil {
				ref.Metadata = shard.Metadata{}
			}
			ref.Metadata[name] = []byte(valid(string(value)))
		}
	}
	v := shard.Verdict{Keep: shard.Document{Ref: ref, Text: unorm.Text(record.Text)}, Drop: shard.Drop{Ref: ref}}
	switch {
	case record.Skipped != "":
		v.Drop.Reason, v.Drop.Detail = shard.NotData, valid(record.Skipped)
	case record.BadPage:
		v.Drop.Reason, v.Drop.Detail, v.Drop.Raw = "bad_page", valid(record.Err.Error()), record.Raw
	case record.Err != nil:
		v.Drop.Reason, v.Drop.Detail, v.Drop.Raw = shard.Unreadable, valid(record.Err.Error()), record.Raw
	case strings.TrimSpace(v.Keep.Text) == "":
		v.Drop.Reason = "empty"
	case reading.Select != nil:
		v.Drop.Detail = passOver(reading.Select, record, v.Keep.Text)
		if v.Drop.Detail != "" {
			v.Drop.Reason = "select"
		}
	}
	return v
}

// passOver says why select does not take a document, or returns "" if it does.
func passOver(s *recipe.Select, record format.Record, text string) string {
	if s.Field != "" {
		if record.Fields[s.Field] == nil {
			return "it has no " + s.Field
		}
		if value := shard.Metadata(record.Fields).Value(s.Field); !selects(s, value) {
			return fmt.Sprintf("its %s is %.60q", s.Field, value)
		}
	}
	// The draw depends on the text alone, so a larger fraction only adds documents.
	if s.Fraction != nil && float64(xxh3.HashString(text)>>11)/(1<<53) >= *s.Fraction {
		return "it is outside the fraction"
	}
	return ""
}

func selects(s *recipe.Select, value string) bool {
	number, err := strconv.ParseFloat(value, 64)
	equal := func(wanted string) bool {
		other, otherErr := strconv.ParseFloat(wanted, 64)
		return unorm.Text(wanted) == unorm.Text(value) || err == nil && otherErr == nil && number == other
	}
	return (s.In == nil || slices.ContainsFunc(s.In, equal)) &&
		(s.Min == nil || err == nil && number >= *s.Min) &&
		(s.Max == nil || err == nil && number <= *s.Max)
}
