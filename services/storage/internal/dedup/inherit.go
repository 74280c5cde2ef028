package dedup

import (
	"maps"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
)

// Within returns what a successor must remember of some of the range's key windows. It leaves out the
// producers of which those windows know no more than an id says, so a split shares producers out.
//
// A producer's acknowledged offset comes with a mark, so it always stays with one of the successors.
func (m *State) Within(span order.Span) State {
	return State{
		writers: maps.Clone(m.writers), sessions: maps.Clone(m.sessions),
		named: m.named.within(span, func(id uuid.UUID, p *producer) bool {
			return p.epoch > stream.FirstEpoch || span.Holds(stream.HomeWindow(id))
		}),
		pipes:           m.pipes.within(span, func(uuid.UUID, *producer) bool { return true }),
		unnamed:         m.unnamed.within(span, func(_ uuid.UUID, p *producer) bool { return p.kept }),
		forgottenBefore: m.forgottenBefore,
	}
}

// within copies the producers that have marks in the span, or are needed there anyway.
func (all producers) within(span order.Span, needed func(uuid.UUID, *producer) bool) producers {
	part := producers{}
	for id, p := range all {
		inSpan := p.marks.within(span)
		if !inSpan.empty() || needed(id, p) {
			part[id] = new(*p)
			part[id].marks = inSpan
		}
	}
	return part
}

// Join adds the State of other key windows, for a merge. Both come from Within, and other is used up.
func (m *State) Join(other State) {
	for id, theirs := range other.writers {
		if theirs.isLaterThan(m.writers[id]) {
			m.writers[id] = theirs
		}
	}
	for key, theirs := range other.sessions {
		if ours, known := m.sessions[key]; !known || theirs.last > ours.last {
			m.sessions[key] = theirs
		}
	}
	m.trimSessions()

	m.named.join(other.named)
	m.pipes.join(other.pipes)
	maps.DeleteFunc(m.pipes, func(id uuid.UUID, _ *producer) bool { return m.Floor(id) == DroppedFloor })

	m.allowForForgottenBy(&other)
	other.allowForForgottenBy(m)
	m.unnamed.join(other.unnamed)
	m.forgottenBefore = max(m.forgottenBefore, other.forgottenBefore)
}

func (w writer) isLaterThan(other writer) bool {
	return w.floor > other.floor || w.floor == other.floor && w.last > other.last
}

// allowForForgottenBy allows for what the other side of a merge may have forgotten of this side's unnamed producers:
//
//  1. A producer writes to both ranges, and the other range's acknowledgement is lost.
//  2. The other range forgets the producer. This one does not.
//  3. They merge. The producer is known, but has no marks in the other's windows, so the retry would be taken again.
//
// So forgotten in some windows is forgotten in all.
func (m *State) allowForForgottenBy(other *State) {
	for id, p := range m.unnamed {
		if _, known := other.unnamed[id]; known {
			continue
		}
		if _, dated := stream.OpenedAt(id); dated {
			p.knownSince = max(p.knownSince, other.forgottenBefore)
		} else {
			delete(m.unnamed, id)
		}
	}
}

func (all producers) join(others producers) {
	for id, theirs := range others {
		if ours, known := all[id]; known {
			ours.join(theirs)
		} else {
			all[id] = theirs
		}
	}
}

func (p *producer) join(other *producer) {
	if other.epoch > p.epoch || other.epoch == p.epoch && p.holder == uuid.Nil {
		p.epoch, p.holder = other.epoch, other.holder
	}
	p.acked = max(p.acked, other.acked)
	p.usedAt = max(p.usedAt, other.usedAt)
	p.knownSince = max(p.knownSince, other.knownSince)
	p.kept = p.kept || other.kept
	p.marks.add(other.marks)
}
