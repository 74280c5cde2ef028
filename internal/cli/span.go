package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// parseSpan reads a duration above zero, which may also be in whole days: 10m, 1h30m, 7d.
func parseSpan(text string) (time.Duration, bool) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseInt(number, 10, 64)
		return time.Duration(days) * day, err == nil && days > 0 && days <= int64(math.MaxInt64/day)
	}
	span, err := time.ParseDuration(text)
	return span, err == nil && span > 0
}

// parseSince reads how long ago something was, or when.
func parseSince(text string, now time.Time) (time.Time, error) {
	if span, ok := parseSpan(text); ok {
		return now.Add(-span), nil
	}
	if t, ok := parseZoned(text); ok {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("--since %q is neither a length of time nor a time with a zone; "+
		"write it as 10m, 7d or 2026-01-31T09:30:00Z", text)
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00"}

func parseZoned(text string) (time.Time, bool) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
