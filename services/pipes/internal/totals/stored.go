package totals

import (
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// The state is journaled as cells, each a key that begins with its type, and a value. A row or a Feed with no value is
// gone, and so are a row's members. Numbers in a value are uvarints, and times u64.
const (
	// head: clock | began | floor | last id | held
	headTag = 'h'
	// source: the Feed's id. Its value has only those lanes that have changed.
	sourceTag = 's'
	// row: its id. blob key | start | end | count | revision | u8 flags | each accumulator
	rowTag = 'r'
	// member: blob row's id | number of the accumulator | value. Its value is the count.
	memberTag = 'm'
	// merge: the id of a session that is gone. Its value is the id of the one that has its members now.
	mergeTag = 'j'
)

func sourceCell(id uuid.UUID) []byte { return wire.Encoder{sourceTag}.UUID(id) }
func rowCell(id string) []byte       { return append([]byte{rowTag}, id...) }
func mergeCell(id string) []byte     { return append([]byte{mergeTag}, id...) }

func memberCell(id string, accumulator int, m *member) (key, count []byte) {
	key = m.encode(wire.Encoder{memberTag}.Blob([]byte(id)).Count(accumulator))
	return key, wire.Encoder{}.Uvarint(m.count)
}

func encodeTimes(e wire.Encoder, times ...*int64) wire.Encoder {
	for _, t := range times {
		e = e.U64(uint64(*t))
	}
	return e
}

func decodeTimes(d *wire.Decoder, times ...*int64) {
	for _, t := range times {
		*t = int64(d.U64())
	}
}

func (h *head) encodeHead() []byte {
	return encodeTimes(nil, &h.clock, &h.began, &h.floor).Uvarint(h.lastID).Bool(h.held)
}

func (h *head) decodeHead(d *wire.Decoder) {
	decodeTimes(d, &h.clock, &h.began, &h.floor)
	h.lastID, h.held = d.Uvarint(), d.U8() != 0
}

func (s *source) times() []*int64 {
	return []*int64{
		&s.newest, &s.second, &s.opening, &s.heard,
		&s.settled, &s.pending, &s.settlesAt, &s.aged, &s.aging, &s.agingSince,
	}
}

func (s *source) encode(whole bool) []byte {
	e := encodeTimes(nil, s.times()...).UUID(s.leader).Bool(s.ahead).Count(len(s.sends))
	for _, run := range s.sends {
		e = encodeTimes(e.UUID(run.producer).Uvarint(run.low).Uvarint(run.high).Uvarint(run.count), &run.heard)
	}
	for i := range s.lanes {
		if l := &s.lanes[i]; l.dirty || whole && l.stamp != 0 {
			e = encodeTimes(e.U8(uint8(i)), &l.newest, &l.stamp)
		}
	}
	return e
}

func (s *source) decode(d *wire.Decoder) {
	decodeTimes(d, s.times()...)
	s.leader, s.ahead, s.sends = d.UUID(), d.U8() != 0, nil
	for range d.Count(len(uuid.Nil)) {
		run := send{producer: d.UUID(), low: d.Uvarint(), high: d.Uvarint(), count: d.Uvarint()}
		decodeTimes(d, &run.heard)
		s.sends = append(s.sends, run)
	}
	for d.More() && !d.Short() {
		l := &s.lanes[d.U8()]
		decodeTimes(d, &l.newest, &l.stamp)
	}
}

// saved lists the flags that are journaled, the lowest bit first.
func (f *flags) saved() [5]*bool {
	return [...]*bool{&f.closed, &f.stored, &f.stale, &f.tally, &f.exempt}
}

func (r *row) encode() []byte {
	var bits uint8
	for i, flag := range r.saved() {
		if *flag {
			bits |= 1 << i
		}
	}
	e := make(wire.Encoder, 0, len(r.key)+32*(1+len(r.accumulators))).Blob([]byte(r.key))
	e = encodeTimes(e, &r.start, &r.end).Uvarint(r.count).Uvarint(r.revision).U8(bits)
	for _, a := range r.accumulators {
		e = a.encode(e)
	}
	return e
}

func (r *row) decode(d *wire.Decoder) (err error) {
	if r.key = string(d.Blob()); r.key == r.id {
		r.key = r.id // they share their bytes
	}
	decodeTimes(d, &r.start, &r.end)
	r.count, r.revision = d.Uvarint(), d.Uvarint()
	bits := d.U8()
	for i, flag := range r.saved() {
		*flag = bits&(1<<i) != 0
	}
	if r.tally {
		r.accumulators = nil
	}
	for _, a := range r.accumulators {
		err = errors.Join(err, a.decode(d))
	}
	return err
}

func encodeNumber(e wire.Encoder, n scalar.Number) wire.Encoder {
	var digits [shortDigits]byte
	return e.Blob(n.Append(digits[:0]))
}

// encode gives u8 kind | blob spelling.
func (v *value) encode(e wire.Encoder) wire.Encoder {
	if v.kind == number {
		return encodeNumber(e.U8(uint8(number)), v.number)
	}
	return e.U8(uint8(v.kind)).Blob([]byte(v.text))
}

func decodeValue(d *wire.Decoder) (value, error) {
	v := value{kind: kind(d.U8()), text: string(d.Blob())}
	switch v.kind {
	case null, boolean:
	case number:
		n, err := scalar.ParseNumber(v.text)
		return numberValue(n), err
	case timestamp:
		t, err := scalar.ParseTime(v.text, nil)
		v.number = scalar.Nanos(t)
		return v, err
	case text:
		v.extra = int32(len(v.text))
	default:
		return v, fmt.Errorf("a value is of kind %d", v.kind)
	}
	return v, nil
}

func (s *sum) encode(e wire.Encoder) wire.Encoder {
	return encodeNumber(e, s.total).Uvarint(s.count).Count(int(s.extra))
}

func (s *sum) decode(d *wire.Decoder) (err error) {
	s.total, err = scalar.ParseNumber(string(d.Blob()))
	s.count, s.extra = d.Uvarint(), int32(d.Uvarint())
	return err
}

func (x *extremes) encode(e wire.Encoder) wire.Encoder {
	e = e.Count(len(x.values))
	for i := range x.values {
		e = x.values[i].encode(e)
	}
	return e
}

func (x *extremes) decode(d *wire.Decoder) error {
	*x = extremes{aggregate: x.aggregate}
	for range d.Count(2) {
		v, err := decodeValue(d)
		if err != nil {
			return err
		}
		x.add(&v, nil)
	}
	return nil
}

func (e *edge) encode(to wire.Encoder) wire.Encoder {
	return encodeTimes(e.value.encode(to), &e.from.at, &e.from.stamp).UUID(e.from.producer).Uvarint(e.from.offset)
}

func (e *edge) decode(d *wire.Decoder) (err error) {
	e.value, err = decodeValue(d)
	decodeTimes(d, &e.from.at, &e.from.stamp)
	e.from.producer, e.from.offset = d.UUID(), d.Uvarint()
	return err
}

// A bag has nothing in its row's cell: each member has one of its own.
func (b *bag) encode(e wire.Encoder) wire.Encoder { return e }
func (b *bag) decode(*wire.Decoder) error         { return nil }
