package frontier

import (
	"encoding/base64"
	"errors"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Stamps has a stamp for each key window. Within a window, stamps alone order records.
type Stamps [order.Windows]order.Stamp

// Through gives the Stamps that cover just the records at or before a position.
func Through(p order.Position) (s Stamps) {
	for w := range s {
		if s[w] = p.Stamp; w > int(p.Window) {
			s[w] = max(p.Stamp-1, 0)
		}
	}
	return s
}

// MarshalText writes runs of equal stamps, so that a Feed which is caught up takes a few bytes.
func (s Stamps) MarshalText() ([]byte, error) {
	var e wire.Encoder
	for from, last := 0, order.Stamp(0); from < len(s); {
		end := from + 1
		for end < len(s) && s[end] == s[from] {
			end++
		}
		e = e.U8(uint8(end - from - 1)).Uvarint(uint64(s[from] ^ last))
		from, last = end, s[from]
	}
	return base64.RawURLEncoding.AppendEncode(nil, e), nil
}

// UnmarshalText reads what MarshalText wrote.
func (s *Stamps) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	d := wire.Decode(raw)
	for w, last := 0, order.Stamp(0); w < len(s); {
		end := min(w+int(d.U8())+1, len(s))
		for last ^= order.Stamp(d.Uvarint()); w < end; w++ {
			s[w] = last
		}
	}
	return errors.Join(err, d.Finish())
}

// RecordRef is what a Subscription needs to know of a record.
type RecordRef struct {
	order.Position
	// Key is a hash of the record's key.
	Key uint64 `json:"key,omitempty"`
}

// RecordRefs are in their Feed's order.
type RecordRefs []RecordRef

// MarshalText writes each stamp as its distance from the one before.
func (marks RecordRefs) MarshalText() ([]byte, error) {
	e, last := wire.Encoder{}.Count(len(marks)), order.Stamp(0)
	for _, m := range marks {
		e, last = e.Uvarint(uint64(m.Stamp-last)).U8(uint8(m.Window)).U64(m.Key), m.Stamp
	}
	return base64.RawURLEncoding.AppendEncode(nil, e), nil
}

// UnmarshalText reads what MarshalText wrote.
func (marks *RecordRefs) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	d, last := wire.Decode(raw), order.Stamp(0)
	*marks = make(RecordRefs, d.Count(10))
	for i := range *marks {
		last += order.Stamp(d.Uvarint())
		(*marks)[i] = RecordRef{order.Position{Stamp: last, Window: order.Window(d.U8())}, d.U64()}
	}
	return errors.Join(err, d.Finish())
}
