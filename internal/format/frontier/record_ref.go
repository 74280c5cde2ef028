package frontier

import (
	"encoding/base64"
	"errors"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// RecordRef is what a Subscription needs to know of a record.
type RecordRef struct {
	order.Position
	// Key is a hash of the record's key.
	Key uint64 `json:"key,omitempty"`
}

// RecordRefs are in their Feed's order.
type RecordRefs []RecordRef

// MarshalText writes each stamp as its distance from the one before.
func (refs RecordRefs) MarshalText() ([]byte, error) {
	e := wire.Encoder{}.Count(len(refs))
	var last order.Stamp
	for _, ref := range refs {
		e = e.Uvarint(uint64(ref.Stamp - last)).U8(uint8(ref.Window)).U64(ref.Key)
		last = ref.Stamp
	}
	return base64.RawURLEncoding.AppendEncode(nil, e), nil
}

// UnmarshalText reads what MarshalText wrote.
func (refs *RecordRefs) UnmarshalText(text []byte) error {
	const minRefBytes = 1 + 1 + 8
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	d := wire.Decode(raw)
	*refs = make(RecordRefs, d.Count(minRefBytes))
	var last order.Stamp
	for i := range *refs {
		last += order.Stamp(d.Uvarint())
		(*refs)[i] = RecordRef{Position: order.Position{Stamp: last, Window: order.Window(d.U8())}, Key: d.U64()}
	}
	return errors.Join(err, d.Finish())
}
