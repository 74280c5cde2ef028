// Package units reads durations, sizes and times as people type them, so that each is spelled one way in every
// statement and flag. What could mean two things is refused, with both.
//
// The package touches no clock, disk or socket.
package units

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

const day = 24 * time.Hour

var durationUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day,
}

var durationPart = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)(\pL+)`)

// ParseDuration reads 0, or numbers that each have a unit: 500ms, 1.5h, 1h30m, 7d. A day is 24 hours.
// Units may be in capitals, but for M.
func ParseDuration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	if strings.HasPrefix(text, "-") {
		return 0, fmt.Errorf("a duration cannot be negative, as %.40q is", text)
	}
	var total scalar.Number
	for rest := strings.TrimPrefix(text, "+"); ; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, errNoDuration(text)
		}
		unit, known := durationUnits[strings.ToLower(part[2])]
		switch {
		case part[2] == "M":
			return 0, fmt.Errorf("%.40q could mean minutes or months; write %.20sm for minutes, and months as days, "+
				"such as 30d, or in a window as WINDOW 1 MONTH", text, part[1])
		case !known:
			return 0, errNoDuration(text)
		}
		nanos, scaleErr := scale(part[1], int64(unit))
		sum, addErr := total.Add(nanos)
		whole, fits := sum.Int64()
		if cmp.Or(scaleErr, addErr) != nil || !fits {
			return 0, fmt.Errorf("%.40q is too long; a duration has at most 106751d", text)
		}
		total, rest = sum, rest[len(part[0]):]
		if rest == "" {
			return time.Duration(whole), nil
		}
	}
}

func errNoDuration(text string) error {
	return fmt.Errorf("%.40q is not a duration; give each number one of the units ms, s, m, h and d, "+
		"as in 90s, 1h30m or 7d", text)
}

// ParsePositiveDuration is ParseDuration for where zero makes no sense.
func ParsePositiveDuration(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && d == 0 {
		err = fmt.Errorf("%.40q is not a duration above zero", text)
	}
	return d, err
}

// FormatDuration writes one that is not negative as ParseDuration reads it, with no part that is zero: 7d, 1h30m.
func FormatDuration(d time.Duration) string {
	text := ""
	for _, name := range []string{"d", "h", "m", "s", "ms", "us", "ns"} {
		if unit := durationUnits[name]; d >= unit {
			text += fmt.Sprint(int64(d/unit), name)
			d %= unit
		}
	}
	return cmp.Or(text, "0s")
}

// scale multiplies a number by its unit exactly, and drops any fraction that is left.
func scale(number string, unit int64) (scalar.Number, error) {
	n, parseErr := scalar.ParseNumber(number)
	product, mulErr := n.Mul(scalar.Int(unit))
	whole, roundErr := product.Round(0, scalar.Floor)
	return whole, cmp.Or(parseErr, mulErr, roundErr)
}
