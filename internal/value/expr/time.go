package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// zone is a time zone that has been looked up.
type zone struct {
	opaque
	*time.Location
}

func (zone) Type() ref.Type { return types.StringType }

var offsetPattern = regexp.MustCompile(`^([-+]?)([01]?\d|2[0-3]):([0-5]\d)$`)

// toZone reads a zone's name, or an offset such as +01:00.
func toZone(s *Scope, args []ref.Val) (ref.Val, error) {
	name, ok := args[0].(types.String)
	if !ok {
		return nil, fmt.Errorf(`a zone is a string such as "Europe/Oslo", not a %s`, typeName(args[0]))
	}
	const stepsToLoad = 200
	s.spend(stepsToLoad, perStep)
	s.spend(len(name), perByteMade)
	if parts := offsetPattern.FindStringSubmatch(string(name)); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2]) // they are digits
		minutes, _ := strconv.Atoi(parts[1] + parts[3])
		return zone{Location: time.FixedZone("", (hours*60+minutes)*60)}, nil
	}
	location, err := scalar.Zone(string(name))
	return zone{Location: location}, err
}

// isTimePart reports whether a function is getHours or one of its like.
func isTimePart(name string) bool { return strings.HasPrefix(name, "get") }

// inZone gives a function of a timestamp in UTC a zone as its second argument.
func inZone(inUTC function) function {
	return func(s *Scope, args []ref.Val) (ref.Val, error) {
		t, isTimestamp := args[0].(types.Timestamp)
		z, isZone := args[1].(zone)
		if !isTimestamp || !isZone {
			return nil, mismatch("a function of timestamps", args[0])
		}
		_, east := t.In(z.Location).Zone()
		return inUTC(s, []ref.Val{types.Timestamp{Time: t.UTC().Add(time.Duration(east) * time.Second)}})
	}
}

// toTimestamp is timestamp(), whose second argument is the zone of a text that names none.
func toTimestamp(s *Scope, args []ref.Val) (_ ref.Val, err error) {
	var in zone
	if len(args) > 1 {
		in, _ = args[1].(zone)
	}
	var t time.Time
	switch v := args[0].(type) {
	case types.Timestamp:
		return v, nil
	case types.String:
		s.spend(len(v), perByteMade)
		text := strings.TrimSpace(string(v))
		if text == "" { // as for a field AS TIMESTAMP
			return null, nil
		}
		t, err = scalar.TimeOf(api.TextValue(text), in.Location)
		if errors.Is(err, scalar.ErrNoZone) {
			err = fmt.Errorf(`%w; give one, as in timestamp(text, "UTC")`, err)
		}
	case types.Int, numeral, decimal:
		t, err = s.sinceEpoch(v)
	default:
		err = mismatch("timestamp()", args[0])
	}
	return types.Timestamp{Time: t}, err
}

// sinceEpoch reads seconds, as CEL does. A number that would be past the year 5000 is in a smaller unit.
func (s *Scope) sinceEpoch(v ref.Val) (time.Time, error) {
	n, err := s.number(v)
	if err != nil {
		return time.Time{}, err
	}
	const mostSeconds = 100_000_000_000
	if n.Cmp(scalar.Int(mostSeconds)) >= 0 {
		return scalar.SinceEpoch(n)
	}
	exact, mulErr := n.Mul(scalar.Int(int64(time.Second)))
	nanos, roundErr := exact.Round(0, scalar.Floor)
	t, ok := scalar.FromNanos(nanos)
	if !ok || mulErr != nil || roundErr != nil {
		return t, fmt.Errorf("%.40s seconds from 1970 is before the year 0", n)
	}
	return t, nil
}

// toDuration is duration(), which reads CEL's spelling and that of statements.
func toDuration(s *Scope, args []ref.Val) (ref.Val, error) {
	switch v := args[0].(type) {
	case types.Duration:
		return v, nil
	case types.String:
		s.spend(len(v), perByteMade)
		d, err := time.ParseDuration(string(v))
		if err != nil {
			d, err = units.ParseDuration(string(v))
		}
		return types.Duration{Duration: d}, err
	}
	return nil, fmt.Errorf(`duration() does not take a %s; multiply, as in duration("1s") * n`, typeName(args[0]))
}
