package wcl

import (
	"math"
	"strconv"
	"strings"
	"time"
)

var durationUnits = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// duration takes a whole number above zero and its unit, as one word.
func (p *parser) duration() time.Duration {
	return value(p, expectation{text: "a duration such as 500ms, 30s, 15m, 12h or 7d"}, parseDuration)
}

func parseDuration(text string) (time.Duration, error) {
	suffix := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64)
	unit, known := durationUnits[strings.ToLower(suffix)]
	if err != nil || !known || n == 0 || n > math.MaxInt64/int64(unit) {
		return 0, strconv.ErrSyntax
	}
	return time.Duration(n) * unit, nil
}
