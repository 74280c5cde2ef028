package dedup

import (
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/wire"
)

// Append encodes the Memory as part of a checkpoint.
func (m Memory) Append(e wire.Encoder) wire.Encoder {
	e = e.Count(len(m.writers))
	for id, w := range m.writers {
		e = e.UUID(id).Uvarint(uint64(w.floor)).Uvarint(w.last)
	}
	e = e.Count(len(m.sessions))
	for key, s := range m.sessions {
		e = e.UUID(key.id).Uvarint(uint64(key.epoch)).Uvarint(s.last).U64(uint64(s.usedAt))
	}
	e = e.Count(len(m.producers))
	for id, p := range m.producers {
		e = e.UUID(id).Bool(p.named).Uvarint(uint64(p.epoch)).UUID(p.holder).U64(uint64(p.acked)).U64(uint64(p.usedAt))
		for _, mark := range p.marks {
			e = e.Uvarint(uint64(mark - order.NoOffset))
		}
	}
	return e
}

// DecodeMemory takes what Append wrote.
func DecodeMemory(d *wire.Decoder) Memory {
	m := NewMemory()
	for range d.Count(16) {
		id := d.UUID()
		m.writers[id] = writer{floor: order.Epoch(d.Uvarint()), last: d.Uvarint()}
	}
	for range d.Count(16) {
		key := sessionKey{id: d.UUID(), epoch: order.Epoch(d.Uvarint())}
		m.sessions[key] = session{last: d.Uvarint(), usedAt: order.Stamp(d.U64())}
	}
	for range d.Count(order.Windows) {
		id := d.UUID()
		p := &producer{named: d.U8() == 1, epoch: order.Epoch(d.Uvarint()), holder: d.UUID(), acked: order.Offset(d.U64()), usedAt: order.Stamp(d.U64())}
		for w := range p.marks {
			p.marks[w] = order.Offset(d.Uvarint()) + order.NoOffset
		}
		m.producers[id] = p
	}
	return m
}
