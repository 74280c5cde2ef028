// Package telemetry is how services report on themselves.
package telemetry

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel/trace"
)

// NewLogger writes structured lines at or above a level: debug, info, warn or error. Their
// format is text or json. A line that is logged with a span's context names that span.
func NewLogger(w io.Writer, level, format string) (*slog.Logger, error) {
	var least slog.Level
	if err := least.UnmarshalText([]byte(level)); err != nil {
		return nil, fmt.Errorf("%q is not a log level; use debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch format {
	case "text":
		return slog.New(withTraces{slog.NewTextHandler(w, options)}), nil
	case "json":
		return slog.New(withTraces{slog.NewJSONHandler(w, options)}), nil
	}
	return nil, fmt.Errorf("%q is not a log format; use text or json", format)
}

// withTraces adds the ids of a line's span.
type withTraces struct{ slog.Handler }

func (h withTraces) Handle(ctx context.Context, line slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		line = line.Clone()
		line.AddAttrs(slog.String("trace_id", span.TraceID().String()), slog.String("span_id", span.SpanID().String()))
	}
	return h.Handler.Handle(ctx, line)
}

func (h withTraces) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withTraces{h.Handler.WithAttrs(attrs)}
}

func (h withTraces) WithGroup(name string) slog.Handler { return withTraces{h.Handler.WithGroup(name)} }

// Printf adapts a logger to libraries that log by format string. Their chatter
// about normal operation becomes debug output.
type Printf struct{ Log *slog.Logger }

// Debugf is dropped.
func (Printf) Debugf(string, ...any) {}

// Tracef is dropped.
func (Printf) Tracef(string, ...any) {}

// Infof logs at debug level.
func (p Printf) Infof(format string, args ...any) { p.logf(slog.LevelDebug, format, args) }

// Noticef logs at debug level.
func (p Printf) Noticef(format string, args ...any) { p.logf(slog.LevelDebug, format, args) }

// Warnf logs a warning.
func (p Printf) Warnf(format string, args ...any) { p.logf(slog.LevelWarn, format, args) }

// Warningf logs a warning.
func (p Printf) Warningf(format string, args ...any) { p.logf(slog.LevelWarn, format, args) }

// Errorf logs an error.
func (p Printf) Errorf(format string, args ...any) { p.logf(slog.LevelError, format, args) }

func (p Printf) logf(level slog.Level, format string, args []any) {
	if ctx := context.Background(); p.Log.Enabled(ctx, level) {
		p.Log.Log(ctx, level, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
}
