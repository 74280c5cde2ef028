package pane

import (
	"encoding/binary"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Late stands in for the pane of a row that counts late or refused records.
const Late = -1

// Group is a value with a byte in front that gives its type.
type Group string

const (
	tagBool = iota
	tagInt
	tagText
	tagBytes
	// tagNone is the one group of a window without BY.
	tagNone
)

// The groups whose Late rows count the records that a limit has refused.
const (
	KeyCap  Group = "\x02__keycap__"
	ByteCap Group = "\x02__bytecap__"
)

// AppendGroup encodes a value as a Group.
func AppendGroup(to []byte, v api.Value) []byte {
	switch v.Kind {
	case api.ValueBool:
		return append(to, tagBool, byte(v.Int))
	case api.ValueInt:
		return binary.BigEndian.AppendUint64(append(to, tagInt), uint64(v.Int))
	case api.ValueText:
		return append(append(to, tagText), v.Data...)
	case api.ValueBytes:
		return append(append(to, tagBytes), v.Data...)
	default:
		return append(to, tagNone)
	}
}

// Value decodes the Group.
func (g Group) Value() api.Value {
	switch data := string(g[1:]); {
	case g[0] == tagBool:
		return api.BoolValue(data == "\x01")
	case g[0] == tagInt && len(data) == 8:
		return api.IntValue(int64(binary.BigEndian.Uint64([]byte(data))))
	case g[0] == tagText:
		return api.TextValue(data)
	case g[0] == tagBytes:
		return api.Value{Kind: api.ValueBytes, Data: data}
	}
	return api.Value{}
}

// Row is one group's totals in one pane.
type Row struct {
	Group Group
	Pane  int64
	Count uint64
	// Amount is the sum, the least or the greatest value.
	Amount Amount
}

// The bytes of a row's key, less its group, and of a payload with no fraction.
const (
	keyBytes     = 12
	payloadBytes = 24
)

// Charge is what a row of the group counts towards a byte limit.
func (g Group) Charge() int64 { return keyBytes + payloadBytes + int64(len(g)) }

// Key is the row's key in its store: u32 length | group | u64 pane, big-endian.
func (r Row) Key() []byte {
	key := binary.BigEndian.AppendUint32(make([]byte, 0, keyBytes+len(r.Group)), uint32(len(r.Group)))
	return binary.BigEndian.AppendUint64(append(key, r.Group...), uint64(r.Pane))
}

// Payload is u64 count | i128 whole part, little-endian. A u64 fraction follows if there is one.
func (r Row) Payload() []byte {
	payload := make([]byte, 0, payloadBytes+8)
	for _, word := range [...]uint64{r.Count, r.Amount.low, uint64(r.Amount.high), r.Amount.fraction} {
		payload = binary.LittleEndian.AppendUint64(payload, word)
	}
	if r.Amount.fraction == 0 {
		return payload[:payloadBytes]
	}
	return payload
}

// ParseRow reads what Key and Payload wrote. It fails on a row that no window made.
func ParseRow(key, payload []byte) (r Row, ok bool) {
	keyFits := len(key) > keyBytes && int(binary.BigEndian.Uint32(key)) == len(key)-keyBytes
	payloadFits := len(payload) == payloadBytes || len(payload) == payloadBytes+8
	if !keyFits || !payloadFits {
		return r, false
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(payload[8*i:]) }
	paneAt := len(key) - 8
	r = Row{
		Group:  Group(key[4:paneAt]),
		Pane:   int64(binary.BigEndian.Uint64(key[paneAt:])),
		Count:  word(0),
		Amount: Amount{low: word(1), high: int64(word(2))},
	}
	if len(payload) > payloadBytes {
		r.Amount.fraction = word(3)
	}
	return r, r.Count > 0 && r.Pane >= Late && r.Amount.fraction < unit
}
