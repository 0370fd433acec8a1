package progress

import (
	"context"
	"log/slog"
	"slices"
)

// Logger returns a logger that writes sentences for a person to the display.
func (d *Display) Logger() *slog.Logger { return slog.New(handler{display: d}) }

type handler struct {
	display *Display
	attrs   []slog.Attr
}

func (handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h handler) WithGroup(string) slog.Handler                  { return h }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.display, slices.Concat(h.attrs, attrs)}
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	if record.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	for attr := range record.Attrs {
		if attr.Key == "error" {
			line += ": " + attr.Value.String()
		} else {
			line += " " + attr.String()
		}
	}
	h.display.mu.Lock()
	defer h.display.mu.Unlock()
	h.display.println(line)
	return nil
}
