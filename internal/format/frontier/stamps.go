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
		s[w] = p.Stamp
		if w > int(p.Window) {
			s[w] = max(p.Stamp-1, 0)
		}
	}
	return s
}

// MarshalText writes runs of equal stamps, so that a Feed which is caught up takes a few bytes.
func (s Stamps) MarshalText() ([]byte, error) {
	var e wire.Encoder
	var last order.Stamp
	for from := 0; from < len(s); {
		end := from + 1
		for end < len(s) && s[end] == s[from] {
			end++
		}
		e = e.U8(uint8(end - from - 1)).Uvarint(uint64(s[from] ^ last))
		last = s[from]
		from = end
	}
	return base64.RawURLEncoding.AppendEncode(nil, e), nil
}

// UnmarshalText reads what MarshalText wrote.
func (s *Stamps) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	d := wire.Decode(raw)
	var last order.Stamp
	for w := 0; w < len(s); {
		end := min(w+int(d.U8())+1, len(s))
		last ^= order.Stamp(d.Uvarint())
		for ; w < end; w++ {
			s[w] = last
		}
	}
	return errors.Join(err, d.Finish())
}
