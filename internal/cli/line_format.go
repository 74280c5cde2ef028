package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// lineFormat says where in a line of JSON its key and event time are. It finds them as an Index or a Pipe would.
type lineFormat struct {
	keyField, timeField, timeUnit, zoneName string
	// zone is set by check.
	zone *time.Location
}

var timeUnits = map[string]time.Duration{
	"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
}

func (f *lineFormat) check() (err error) {
	_, known := timeUnits[f.timeUnit]
	switch {
	case f.timeField == "" && (f.timeUnit != "" || f.zoneName != ""):
		return errors.New("--time-unit and --zone go with --time-field")
	case f.timeUnit != "" && !known:
		return errors.New("--time-unit is one of s, ms, us and ns")
	case f.zoneName != "":
		f.zone, err = scalar.Zone(f.zoneName)
	}
	return flagError("zone", err)
}

// message makes a line the payload, exactly as it is.
func (f *lineFormat) message(line []byte, m client.Message) (client.Message, error) {
	m.Payload = line
	record := &extract.Record{Content: api.Content{Payload: line}}
	if f.keyField != "" {
		key, err := field(record, f.keyField)
		if err != nil {
			return m, err
		}
		m.Key = []byte(key.Data)
	}
	if f.timeField != "" {
		value, err := field(record, f.timeField)
		if err != nil {
			return m, err
		}
		m.EventTime, err = f.eventTime(value)
		if err != nil {
			return m, fmt.Errorf("the field %q: %w", f.timeField, err)
		}
	}
	return m, nil
}

// field gives a string, number or boolean as text. A number is as it was written, so a long id loses no digits.
func field(record *extract.Record, path string) (api.Value, error) {
	value, err := record.Value(api.JSONField(path).As(api.AsText))
	switch {
	case errors.Is(err, extract.ErrNotJSON):
		return value, fmt.Errorf("%.60q is not JSON; --key-field and --time-field need one whole JSON object on "+
			"each line, and `wwctl import` reads other formats", record.Payload)
	case err != nil || value.Data != "":
		return value, err
	}
	if found := record.JSON(path); found.Exists() {
		const cause = "the field %q holds %s; it must be a number or text that is not empty"
		return value, fmt.Errorf(cause, path, found.Raw)
	}
	return value, fmt.Errorf("there is no field %q; add it, or name another", path)
}

// eventTime never gives the zero Time, which a Producer takes for none.
func (f *lineFormat) eventTime(value api.Value) (time.Time, error) {
	number, notNumber := scalar.NumberOf(value)
	if notNumber == nil && f.timeUnit != "" {
		scaled, mulErr := number.Mul(scalar.Int(int64(timeUnits[f.timeUnit])))
		whole, roundErr := scaled.Round(0, scalar.Floor)
		nanos, fits := whole.Int64()
		if cmp.Or(mulErr, roundErr) != nil || !fits {
			const cause = "%.40s in %s is outside the years 1678 to 2262; check --time-unit"
			return time.Time{}, fmt.Errorf(cause, value.Data, f.timeUnit)
		}
		return time.Unix(0, nanos), nil
	}
	t, err := scalar.TimeOf(value, f.zone)
	switch {
	case errors.Is(err, scalar.ErrNoZone):
		return t, fmt.Errorf("%w; say where it is with --zone, such as UTC or Europe/Oslo", err)
	case err != nil && notNumber == nil:
		return t, fmt.Errorf("the unit of %.40s is not clear; say it with --time-unit s, ms, us or ns", value.Data)
	case err == nil:
		_, err = units.NanosOf(t)
	}
	return t, err
}
