// Package heat measures where in a range the load falls: the key window that
// halves it, and the one key that dominates it, if any does.
//
// The package touches no clock, disk or socket.
package heat

import (
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// samplesPerBatch bounds the records of a batch that are looked at.
const samplesPerBatch = 16

// Meter belongs to one owner. The zero Meter has seen nothing.
type Meter struct {
	records, bytes uint64
	windows        [order.Windows]uint64
	turn           int

	// A vote (Boyer and Moore's) finds the only key that could have a majority.
	// The next period then counts that key's share.
	candidate, watched order.KeyHash
	lead, hits         int64
}

// Add counts a batch that the range has taken.
func (m *Meter) Add(b batch.Batch) {
	m.records += uint64(b.Len())
	m.bytes += uint64(len(b.Bytes()))
	stride := (b.Len() + samplesPerBatch - 1) / samplesPerBatch
	// Each stride is sampled at another place, so that no pattern of keys can hide.
	for from := 0; from < b.Len(); from += stride {
		weight := min(stride, b.Len()-from)
		m.turn++
		i := from + m.turn%weight
		m.windows[b.Window(i)] += uint64(weight * (storagerpc.RecordCost + len(b.Body(i))))
		m.vote(order.HashOf(b.Key(i)), int64(weight))
	}
}

func (m *Meter) vote(key order.KeyHash, weight int64) {
	if key == m.watched {
		m.hits += weight
	}
	if key == m.candidate {
		m.lead += weight
		return
	}
	m.lead -= weight
	if m.lead < 0 {
		m.candidate = key
		m.lead = -m.lead
	}
}

// Take ends a period, and returns its Traffic.
func (m *Meter) Take(span order.Span) storagerpc.Traffic {
	traffic := storagerpc.Traffic{Records: m.records, Bytes: m.bytes, Middle: m.middle(span)}
	if 2*uint64(m.hits) > m.records {
		traffic.Hot = storagerpc.HotKey{Hash: m.watched, Share: int(10_000 * uint64(m.hits) / m.records)}
	}
	*m = Meter{watched: m.candidate, turn: m.turn}
	return traffic
}

// middle cuts beside the window in which the load's midpoint falls, on the side
// that leaves the halves more even. Two such cuts leave a dominant window alone.
func (m *Meter) middle(span order.Span) order.Window {
	var total, below uint64
	for _, load := range m.windows {
		total += load
	}
	at := span.First
	for ; at < span.Last && 2*(below+m.windows[at]) <= total; at++ {
		below += m.windows[at]
	}
	above := total - below - m.windows[at]
	cutAfter := at == span.First || below < above && at < span.Last
	if cutAfter {
		return min(at, span.Last-1) + 1
	}
	return at
}
