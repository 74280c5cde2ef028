package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // an image has no zone files

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ErrNoZone is in the error for a time that is well written, but could be any of several instants.
var ErrNoZone = errors.New("has no zone")

// Zone finds a zone by its IANA name. "Local" is none, since it would differ between machines.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("there is no time zone %.60q; write one such as UTC or Europe/Oslo", name)
	}
	return zone, nil
}

// TimeOf reads a timestamp, text or bytes that ParseTime takes, or a number that SinceEpoch does.
func TimeOf(v api.Value, zone *time.Location) (time.Time, error) {
	text := strings.TrimSpace(Spelling(v))
	if !strings.Contains(text, "-") {
		if n, err := ParseNumber(text); err == nil {
			return SinceEpoch(n)
		}
	}
	return ParseTime(text, zone)
}

var timePattern = regexp.MustCompile(`(?i)^(\d{4}-\d\d-\d\d)` +
	`(?:[T ](\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?(Z|UTC|GMT|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?(?::([0-5]\d))?)?)?$`)

// ParseTime reads RFC 3339 and its relatives in ISO 8601 and SQL, from the year 0 to 9999: "2026-01-31T08:00:00.5Z",
// "2026-01-31 09:00+01" or "2026-01-31". One without an offset is a time in the zone. If that is nil, it is refused.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t, err = parseRelative(text, zone)
	}
	if err == nil && !inRange(t) {
		return time.Time{}, fmt.Errorf("%.60q is not in the years 0 to 9999", text)
	}
	return t, err
}

func inRange(t time.Time) bool { return t.UTC().Year() >= 0 && t.UTC().Year() <= 9999 }

func parseRelative(text string, zone *time.Location) (time.Time, error) {
	malformed := func() error { return fmt.Errorf(`%.60q is not a time such as "2026-01-31T08:00:00Z"`, text) }
	parts := timePattern.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, malformed()
	}
	date, minute, second, offset := parts[1], parts[2], parts[3], parts[4]
	if minute == "" {
		minute = "00:00"
	}
	if second == "" {
		second = ":00"
	}
	wall, err := time.Parse(time.DateTime, date+" "+minute+second)
	switch {
	case err != nil:
		return time.Time{}, malformed()
	case offset == "" && zone == nil:
		return time.Time{}, fmt.Errorf("%.60q %w, such as Z or +01:00", text, ErrNoZone)
	case offset == "":
		return InZone(wall, zone), nil
	}
	east := 0
	for _, digits := range parts[6:] {
		n, _ := strconv.Atoi(digits) // zero if there are none
		east = east*60 + n
	}
	if parts[5] == "-" {
		east = -east
	}
	return wall.Add(-time.Duration(east) * time.Second).In(time.FixedZone("", east)), nil
}

// InZone is the instant at which the zone's clocks show what wall does in UTC. Where they show that twice or never, it
// is the later of the two candidates, as in PostgreSQL.
func InZone(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	const day = 24 * time.Hour // no offset is larger, and clocks change less often
	after := offsetAt(wall.Add(day))
	if t := wall.Add(-after); offsetAt(t) == after {
		return t.In(zone)
	}
	return wall.Add(-offsetAt(wall.Add(-day))).In(zone)
}

// SinceEpoch reads seconds, milliseconds, microseconds or nanoseconds since 1970. At most one of those gives a time
// from 1973 to 2262, and a number for which none does is refused.
func SinceEpoch(n Number) (time.Time, error) {
	const earliest = 100_000_000 * int64(time.Second)
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		scaled, mulErr := n.Mul(Int(int64(unit)))
		whole, roundErr := scaled.Round(0, Floor)
		if nanos, ok := whole.Int64(); ok && mulErr == nil && roundErr == nil && nanos >= earliest {
			return time.Unix(0, nanos).UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf(`the number %.40s is no time from 1973 to 2262 in s, ms, µs or ns; `+
		`write it as "2026-01-31T08:00:00Z"`, n)
}

// Nanos counts the nanoseconds from 1970 to a time. After 2262 that is too many for 64 bits.
func Nanos(t time.Time) Number {
	seconds, _ := Int(t.Unix()).Mul(Int(int64(time.Second))) // far from ErrRange
	nanos, _ := seconds.Add(Int(int64(t.Nanosecond())))
	return nanos
}

// FromNanos undoes Nanos, and reports whether the number is such a count.
func FromNanos(nanos Number) (time.Time, bool) {
	second := Int(int64(time.Second))
	whole, _ := nanos.WholeQuo(second) // the divisor is not zero
	rest, _ := nanos.Rem(second)
	seconds, fits := whole.Int64()
	fraction, isWhole := rest.Int64()
	const farOutside = 1 << 40 // of the years that inRange takes, and far inside those that time.Unix does
	t := time.Unix(seconds, fraction).UTC()
	return t, fits && isWhole && seconds > -farOutside && seconds < farOutside && inRange(t)
}
