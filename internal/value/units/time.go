package units

import (
	"fmt"
	"strconv"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ParseNanos reads a time with a zone, or nanoseconds since 1970. It refuses a number that is plainly in another
// unit, which as nanoseconds would lie in the first weeks of 1970.
func ParseNanos(text string) (api.Nanos, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if meant, ok := inAnotherUnit(n); ok {
			return 0, fmt.Errorf("%d is %s in nanoseconds, but looks like %s in another unit; write the one you mean",
				n, api.Nanos(n).Time().Format(time.RFC3339Nano), meant.Format(time.RFC3339Nano))
		}
		return api.Nanos(n), nil
	}
	t, err := scalar.ParseTime(text, nil)
	if err != nil {
		return 0, err
	}
	return NanosOf(t)
}

// inAnotherUnit is the time from 2015 to 2099 that a number gives in s, ms or µs. One that ends in nine zeros is
// more likely a count of seconds that has been made nanoseconds.
func inAnotherUnit(n int64) (time.Time, bool) {
	t, err := scalar.SinceEpoch(scalar.Int(n))
	return t, err == nil && t.UnixNano() != n && t.Year() >= 2015 && t.Year() < 2100 && n%int64(time.Second) != 0
}

// NanosOf refuses a time that no record can have.
func NanosOf(t time.Time) (api.Nanos, error) {
	nanos, fits := scalar.Nanos(t).Int64()
	if !fits {
		return 0, fmt.Errorf("%s is outside the years 1678 to 2262", t.Format(time.RFC3339Nano))
	}
	return api.Nanos(nanos), nil
}
