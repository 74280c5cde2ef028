package pane

import (
	"cmp"
	"encoding/binary"
	"regexp"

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
	// tagNone is null, and the one group of a window without BY.
	tagNone
	tagDecimal
	tagTimestamp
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
	case api.ValueDecimal:
		return append(append(to, tagDecimal), v.Data...)
	case api.ValueTimestamp:
		return append(append(to, tagTimestamp), v.Data...)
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
	case g[0] == tagDecimal && amountPattern.MatchString(data):
		return api.DecimalValue(data)
	case g[0] == tagTimestamp:
		return api.Value{Kind: api.ValueTimestamp, Data: data}
	}
	return api.Value{}
}

// Row is one group's totals in one pane.
type Row struct {
	Group Group
	Pane  int64
	// Count counts its records, and Nulls those of them that had no value. Of a least or greatest, that is all or none.
	Count, Nulls uint64
	// Amount is the sum, the least or the greatest value, with no exponent and no zeros that it can do without.
	Amount string
}

// The bytes of a row's key, less its group, and of a payload with no fraction.
const (
	keyBytes     = 12
	PayloadBytes = 24
)

// AppendKey gives a row's key in its store: u32 length | group | u64 pane, big-endian.
func AppendKey[G Group | []byte](to []byte, group G, pane int64) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(len(group)))
	return binary.BigEndian.AppendUint64(append(to, group...), uint64(pane))
}

// CutKey undoes AppendKey.
func CutKey(key string) (Group, int64) {
	paneAt := len(key) - 8
	return Group(key[4:paneAt]), int64(binary.BigEndian.Uint64([]byte(key[paneAt:])))
}

// Key is the row's key in its store.
func (r Row) Key() []byte { return AppendKey(make([]byte, 0, keyBytes+len(r.Group)), r.Group, r.Pane) }

// Payload is u64 count | i128 whole part, little-endian. A u64 fraction follows if there is one.
// If those cannot say it all, the fraction is there, and then u64 nulls | the Amount.
func (r Row) Payload() []byte {
	amount, exact := fixedOf(r.Amount)
	payload := make([]byte, 0, PayloadBytes+16)
	for _, word := range [...]uint64{r.Count, amount.low, amount.high, amount.fraction, r.Nulls} {
		payload = binary.LittleEndian.AppendUint64(payload, word)
	}
	switch {
	case !exact || r.Nulls > 0:
		return append(payload, cmp.Or(r.Amount, "0")...)
	case amount.fraction > 0:
		return payload[:PayloadBytes+8]
	}
	return payload[:PayloadBytes]
}

var amountPattern = regexp.MustCompile(`^-?[0-9]{1,1000}(\.[0-9]{1,1000})?$`)

// ParseRow reads what Key and Payload wrote. It fails on a row that no window made.
func ParseRow(key, payload []byte) (r Row, ok bool) {
	const amountAt = PayloadBytes + 16
	keyFits := len(key) > keyBytes && int(binary.BigEndian.Uint32(key)) == len(key)-keyBytes
	payloadFits := len(payload) == PayloadBytes || len(payload) == PayloadBytes+8 ||
		len(payload) > amountAt && amountPattern.Match(payload[amountAt:])
	if !keyFits || !payloadFits {
		return r, false
	}
	var words [5]uint64
	for i := range min(len(payload)/8, len(words)) {
		words[i] = binary.LittleEndian.Uint64(payload[8*i:])
	}
	amount := fixed{words[1], words[2], words[3]}
	r = Row{Count: words[0], Nulls: words[4], Amount: amount.String()}
	r.Group, r.Pane = CutKey(string(key))
	if len(payload) > amountAt {
		r.Amount = string(payload[amountAt:])
	}
	return r, r.Count > 0 && r.Nulls <= r.Count && amount.fraction < unit
}
