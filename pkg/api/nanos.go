package api

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// Nanos is a record's time in nanoseconds since 1970. It travels as a decimal
// string, because many JSON decoders round large numbers.
type Nanos int64

// NanosOf converts a time between the years 1678 and 2262.
func NanosOf(t time.Time) Nanos { return Nanos(t.UnixNano()) }

// Time converts to a time in UTC.
func (n Nanos) Time() time.Time { return time.Unix(0, int64(n)).UTC() }

// MarshalJSON writes the decimal string.
func (n Nanos) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 22), '"')
	return append(strconv.AppendInt(text, int64(n), 10), '"'), nil
}

// UnmarshalJSON reads a decimal string or a JSON integer.
func (n *Nanos) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseInt(string(bytes.Trim(data, `"`)), 10, 64)
	if err != nil {
		return fmt.Errorf("the time %.40s is not a whole number of nanoseconds that fits in 64 bits", data)
	}
	*n = Nanos(value)
	return nil
}
