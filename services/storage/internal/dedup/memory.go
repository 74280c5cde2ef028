// Package dedup decides which of a batch's records a range has yet to take.
//
// A retry never makes a second record, no record is taken ahead of an earlier
// one of its key window, and a fenced session writes nothing. What it remembers
// is applied from the log, so every replica can take over.
//
// The package touches no clock, disk or socket: the range's owner asks it and
// acts on the answer. A Memory belongs to one goroutine.
package dedup

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

const (
	// maxSessions bounds the raw sessions of a range. Past it the less recent
	// half are forgotten, and may then go on from any sequence.
	maxSessions = 16384
	// MaxProducers bounds the producers of a range. Past it, new ones are refused.
	MaxProducers = 16384
	// AnonymousLifetime is how long an idle anonymous producer is remembered.
	AnonymousLifetime = time.Hour
)

// Memory is what a range knows about those who write to it, but for request
// ids, which are too many to hold and live in an Index.
type Memory struct {
	writers   map[uuid.UUID]writer
	sessions  map[sessionKey]session
	producers map[uuid.UUID]*producer
}

type writer struct {
	floor order.Epoch
	// last is the last sequence given out at the floor's epoch.
	last uint64
}

type sessionKey struct {
	id    uuid.UUID
	epoch order.Epoch
}

type session struct {
	last   uint64
	usedAt order.Stamp
}

type producer struct {
	named  bool
	epoch  order.Epoch
	holder uuid.UUID
	acked  order.Offset
	usedAt order.Stamp
	// marks holds the highest offset taken in each key window.
	marks [order.Windows]order.Offset
}

func newProducer() *producer {
	p := &producer{acked: order.NoOffset}
	for w := range p.marks {
		p.marks[w] = order.NoOffset
	}
	return p
}

// NewMemory is that of an empty log.
func NewMemory() Memory {
	return Memory{writers: map[uuid.UUID]writer{}, sessions: map[sessionKey]session{}, producers: map[uuid.UUID]*producer{}}
}

// Clone returns an independent copy.
func (m Memory) Clone() Memory {
	clone := Memory{writers: maps.Clone(m.writers), sessions: maps.Clone(m.sessions), producers: maps.Clone(m.producers)}
	for id, p := range clone.producers {
		clone.producers[id] = new(*p)
	}
	return clone
}

// Floor is the lowest epoch at which the Writer may append.
func (m Memory) Floor(id uuid.UUID) order.Epoch { return m.writers[id].floor }

// Apply remembers an entry.
func (m Memory) Apply(e entry.Entry) {
	switch e.Kind {
	case entry.Fence:
		m.writers[e.Producer] = writer{floor: e.Epoch}
	case entry.WriterRecords:
		m.writers[e.Producer] = writer{floor: e.Epoch, last: e.Base + uint64(e.Batch.Step(e.Batch.Len()-1))}
	case entry.SessionRecords:
		m.sessions[sessionKey{e.Producer, e.Epoch}] = session{last: e.Base, usedAt: e.Stamp}
		m.trimSessions()
	case entry.ProducerRecords:
		p := m.producers[e.Producer]
		p.acked, p.usedAt = max(p.acked, e.Acked), e.Stamp
		for i := range e.Batch.Len() {
			p.marks[e.Batch.Window(i)] = order.Offset(e.Base) + order.Offset(e.Batch.Step(i))
		}
	case entry.NamedClaim, entry.AnonymousClaim:
		m.claim(e)
	case entry.None, entry.Ceiling, entry.Seal, entry.Reshape:
	}
}

func (m Memory) trimSessions() {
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

func (m Memory) claim(e entry.Entry) {
	maps.DeleteFunc(m.producers, func(_ uuid.UUID, p *producer) bool { return p.expired(e.Stamp) })
	p, known := m.producers[e.Producer]
	if !known {
		p = newProducer()
		m.producers[e.Producer] = p
	}
	p.named, p.epoch, p.holder, p.usedAt = e.Kind == entry.NamedClaim, e.Epoch, e.Holder, e.Stamp
}

func (p *producer) expired(now order.Stamp) bool {
	return !p.named && p.usedAt.Add(AnonymousLifetime) < now
}
