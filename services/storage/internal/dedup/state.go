// Package dedup decides which of a batch's records a range has yet to take.
//
// A retry never makes a second record, no record is taken ahead of an earlier
// one of its key window, and a fenced session writes nothing. What it remembers
// is applied from the log, so every replica can take over.
//
// The package touches no clock, disk or socket: the range's owner asks it and
// acts on the answer. A State belongs to one goroutine.
package dedup

import (
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// maxSessions bounds the raw sessions of a range. Past it the less recent
// half are forgotten, and may then go on from any sequence.
const maxSessions = 16384

// DroppedFloor is the floor of a Writer or a Pipe that has been dropped.
const DroppedFloor order.Epoch = math.MaxUint64

// State is what a range knows about those who write to it, but for request
// ids, which are too many to hold and live in an Index.
type State struct {
	writers  map[uuid.UUID]writer
	sessions map[sessionKey]session

	// Named producers are kept for ever, Pipes until they are dropped, and unnamed producers while they are recent.
	named, pipes, unnamed producers
	// forgottenBefore is later than the usedAt of every unnamed producer that has been forgotten.
	forgottenBefore order.Stamp
}

type writer struct {
	floor order.Epoch
	// last is the last sequence given out at the floor's epoch.
	last uint64
	// droppedAt is the time of the first Forget entry that found the floor to be DroppedFloor.
	droppedAt order.Stamp
}

type sessionKey struct {
	id    uuid.UUID
	epoch order.Epoch
}

type session struct {
	last   uint64
	usedAt order.Stamp
}

type producers map[uuid.UUID]*producer

type producer struct {
	epoch  order.Epoch
	holder uuid.UUID
	acked  order.Offset
	marks  marks

	// The rest is for unnamed producers.

	// usedAt is no earlier than the stamp, or the date, of any batch that the marks stand for.
	usedAt order.Stamp
	// knownSince is the earliest date for which the marks tell the whole story.
	knownSince order.Stamp
	// kept says that it does not date its batches, so even a range that has none of its records must know it.
	kept bool
}

// NewState is that of an empty log.
func NewState() State {
	return State{
		writers: map[uuid.UUID]writer{}, sessions: map[sessionKey]session{},
		named: producers{}, pipes: producers{}, unnamed: producers{},
	}
}

// Clone returns an independent copy.
func (m *State) Clone() State {
	return State{
		writers: maps.Clone(m.writers), sessions: maps.Clone(m.sessions),
		named: m.named.clone(), pipes: m.pipes.clone(), unnamed: m.unnamed.clone(),
		forgottenBefore: m.forgottenBefore,
	}
}

func (all producers) clone() producers {
	clone := make(producers, len(all))
	for id, p := range all {
		clone[id] = new(*p)
		clone[id].marks.offsets = slices.Clone(p.marks.offsets)
	}
	return clone
}

// Floor is the lowest epoch at which the Writer may append.
func (m *State) Floor(id uuid.UUID) order.Epoch { return m.writers[id].floor }

// Apply remembers an entry.
func (m *State) Apply(e entry.Entry) {
	switch e.Kind {
	case entry.Fence:
		m.writers[e.Producer] = writer{floor: e.Epoch}
		if e.Epoch == DroppedFloor {
			delete(m.pipes, e.Producer)
		}
	case entry.WriterRecords:
		m.writers[e.Producer] = writer{floor: e.Epoch, last: e.Base + uint64(e.Batch.Step(e.Batch.Len()-1))}
	case entry.SessionRecords:
		m.sessions[sessionKey{e.Producer, e.Epoch}] = session{last: e.Base, usedAt: e.Stamp}
		m.trimSessions()
	case entry.ProducerRecords:
		m.applyProducerRecords(e)
	case entry.UnnamedRecords:
		p := m.findOrAddUnnamed(e.Producer)
		p.usedAt = max(p.usedAt, e.Stamp, e.Date)
		p.take(e)
	case entry.Claim:
		p := m.findOrAddClaimant(e.Producer)
		p.epoch, p.holder = e.Epoch, e.Holder
	case entry.Keep:
		p := m.findOrAddUnnamed(e.Producer)
		p.kept = true
		p.usedAt = max(p.usedAt, e.Stamp)
	case entry.Forget:
		m.forget(e)
	case entry.NamedClaim, entry.AnonymousClaim:
		m.applyFirstReleaseClaim(e)
	case entry.None, entry.Ceiling, entry.Seal, entry.Reshape:
	}
}

func (m *State) applyProducerRecords(e entry.Entry) {
	// The first release logged unnamed producers' records under this kind too.
	if p, unnamed := m.unnamed[e.Producer]; unnamed {
		p.usedAt = e.Stamp
		p.take(e)
		return
	}
	m.findOrAddClaimant(e.Producer).take(e)
}

// applyFirstReleaseClaim must forget just whom that release did, or replicas that replay its log would differ.
func (m *State) applyFirstReleaseClaim(e entry.Entry) {
	maps.DeleteFunc(m.unnamed, func(_ uuid.UUID, p *producer) bool { return p.usedAt.Add(maxIdle) < e.Stamp })
	if e.Kind == entry.NamedClaim {
		p := m.findOrAddClaimant(e.Producer)
		p.epoch, p.holder = e.Epoch, e.Holder
		return
	}
	p := m.findOrAddUnnamed(e.Producer)
	p.epoch = e.Epoch
	p.kept = true
	p.usedAt = e.Stamp
}

func (p *producer) take(e entry.Entry) {
	p.acked = max(p.acked, e.Acked)
	for i := range e.Batch.Len() {
		p.marks.set(e.Batch.Window(i), order.Offset(e.Base)+order.Offset(e.Batch.Step(i)))
	}
}

// claimants is where a producer that claims its sessions belongs.
func (m *State) claimants(id uuid.UUID) producers {
	if stream.IsNamed(id) {
		return m.named
	}
	return m.pipes
}

func (m *State) findOrAddClaimant(id uuid.UUID) *producer {
	return m.claimants(id).findOrAdd(id, 0)
}

func (m *State) findOrAddUnnamed(id uuid.UUID) *producer {
	return m.unnamed.findOrAdd(id, m.forgottenBefore)
}

// findOrAdd uses knownSince only for a producer that it adds.
func (all producers) findOrAdd(id uuid.UUID, knownSince order.Stamp) *producer {
	p, known := all[id]
	if !known {
		p = newProducer(knownSince)
		all[id] = p
	}
	return p
}

func newProducer(knownSince order.Stamp) *producer {
	return &producer{epoch: stream.FirstEpoch, acked: order.NoOffset, knownSince: knownSince}
}

func (m *State) trimSessions() {
	if len(m.sessions) <= maxSessions {
		return
	}
	var times []order.Stamp
	for _, s := range m.sessions {
		times = append(times, s.usedAt)
	}
	slices.Sort(times)
	maps.DeleteFunc(m.sessions, func(_ sessionKey, s session) bool { return s.usedAt < times[len(times)/2] })
}
