package dedup

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// idBytes is the least that any row of a checkpoint takes.
const idBytes = len(uuid.UUID{})

// Append encodes the State as part of a checkpoint.
func (m *State) Append(e wire.Encoder) wire.Encoder {
	e = e.Count(len(m.writers))
	for id, w := range m.writers {
		e = e.UUID(id).Uvarint(uint64(w.floor)).Uvarint(w.last).Uvarint(uint64(w.droppedAt))
	}
	e = e.Count(len(m.sessions))
	for key, s := range m.sessions {
		e = e.UUID(key.id).Uvarint(uint64(key.epoch)).Uvarint(s.last).U64(uint64(s.usedAt))
	}
	for _, claimants := range []producers{m.named, m.pipes} {
		e = e.Count(len(claimants))
		for id, p := range claimants {
			e = p.appendOffsets(e.UUID(id).Uvarint(uint64(p.epoch)).UUID(p.holder))
		}
	}
	e = e.U64(uint64(m.forgottenBefore)).Count(len(m.unnamed))
	for id, p := range m.unnamed {
		e = p.appendOffsets(e.UUID(id).U64(uint64(p.usedAt)).U64(uint64(p.knownSince)).Bool(p.kept))
	}
	return e
}

func (p *producer) appendOffsets(e wire.Encoder) wire.Encoder {
	e = e.Uvarint(uint64(p.acked - order.NoOffset)).Count(len(p.marks.offsets))
	for w, offset := range p.marks.all() {
		e = e.U8(uint8(w)).Uvarint(uint64(offset))
	}
	return e
}

// DecodeState takes what Append wrote.
func DecodeState(d *wire.Decoder) State {
	m := NewState()
	for range d.Count(idBytes) {
		id := d.UUID()
		m.writers[id] = writer{floor: order.Epoch(d.Uvarint()), last: d.Uvarint(), droppedAt: order.Stamp(d.Uvarint())}
	}
	m.decodeSessions(d)
	for _, claimants := range []producers{m.named, m.pipes} {
		for range d.Count(idBytes) {
			p := claimants.findOrAdd(d.UUID(), 0)
			p.epoch, p.holder = order.Epoch(d.Uvarint()), d.UUID()
			p.decodeOffsets(d)
		}
	}
	m.forgottenBefore = order.Stamp(d.U64())
	for range d.Count(idBytes) {
		p := m.findOrAddUnnamed(d.UUID())
		p.usedAt = order.Stamp(d.U64())
		p.knownSince = order.Stamp(d.U64())
		p.kept = d.U8() == 1
		p.decodeOffsets(d)
	}
	return m
}

func (m *State) decodeSessions(d *wire.Decoder) {
	for range d.Count(idBytes) {
		key := sessionKey{id: d.UUID(), epoch: order.Epoch(d.Uvarint())}
		m.sessions[key] = session{last: d.Uvarint(), usedAt: order.Stamp(d.U64())}
	}
}

func (p *producer) decodeOffsets(d *wire.Decoder) {
	p.acked = order.Offset(d.Uvarint()) + order.NoOffset
	for range d.Count(2) {
		p.marks.set(order.Window(d.U8()), order.Offset(d.Uvarint()))
	}
}

// DecodeFirstReleaseState takes the form that the first release wrote, with a mark for every key window.
func DecodeFirstReleaseState(d *wire.Decoder) State {
	m := NewState()
	for range d.Count(idBytes) {
		id := d.UUID()
		m.writers[id] = writer{floor: order.Epoch(d.Uvarint()), last: d.Uvarint()}
	}
	m.decodeSessions(d)
	for range d.Count(order.Windows) {
		id := d.UUID()
		named := d.U8() == 1
		p := &producer{epoch: order.Epoch(d.Uvarint()), holder: d.UUID(), acked: order.Offset(d.U64())}
		usedAt := order.Stamp(d.U64())
		for w := range order.Windows {
			if mark := order.Offset(d.Uvarint()) + order.NoOffset; mark != order.NoOffset {
				p.marks.set(order.Window(w), mark)
			}
		}
		if named {
			m.claimants(id)[id] = p
		} else {
			p.holder = uuid.Nil
			p.usedAt = usedAt
			p.kept = true
			m.unnamed[id] = p
		}
	}
	return m
}
