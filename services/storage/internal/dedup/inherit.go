package dedup

import "github.com/whitewater-go/whitewater/internal/order"

// Join adds what the range that holds the span remembers, for a merge. A split
// needs only Clone, since marks outside a range's windows are never looked at.
func (m Memory) Join(other Memory, span order.Span) {
	for id, theirs := range other.writers {
		if ours := m.writers[id]; theirs.floor > ours.floor || theirs.floor == ours.floor && theirs.last > ours.last {
			m.writers[id] = theirs
		}
	}
	for key, theirs := range other.sessions {
		if ours, known := m.sessions[key]; !known || theirs.last > ours.last {
			m.sessions[key] = theirs
		}
	}
	m.trimSessions()

	for id, ours := range m.producers {
		// Forgotten in some windows is forgotten in all, or a retry there could double.
		if _, known := other.producers[id]; !known && !ours.named {
			delete(m.producers, id)
		}
	}
	for id, theirs := range other.producers {
		if ours, known := m.producers[id]; known {
			ours.join(theirs, span)
		} else if theirs.named {
			m.producers[id] = new(*theirs)
		}
	}
}

func (p *producer) join(other *producer, span order.Span) {
	if other.epoch > p.epoch {
		p.epoch, p.holder = other.epoch, other.holder
	}
	p.acked, p.usedAt = max(p.acked, other.acked), max(p.usedAt, other.usedAt)
	copy(p.marks[span.First:], other.marks[span.First:int(span.Last)+1])
}
