// Package telemetry is how services report on themselves.
package telemetry

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
)

// NewLogger writes structured lines at or above a level: debug, info, warn or error.
func NewLogger(w io.Writer, level string) (*slog.Logger, error) {
	var least slog.Level
	if err := least.UnmarshalText([]byte(level)); err != nil {
		return nil, fmt.Errorf("%q is not a log level; use debug, info, warn or error", level)
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: least})), nil
}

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
