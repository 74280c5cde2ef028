package dedup

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// marks holds the highest offset taken in each key window. Only the windows that were written to take room.
type marks struct {
	used [order.Windows / 64]uint64
	// offsets has one for each bit of used, in the windows' order.
	offsets []order.Offset
}

// place is where a window's offset is, or would go.
func (m *marks) place(w order.Window) (at int, used bool) {
	if len(m.offsets) == order.Windows {
		return int(w), true
	}
	word := w / 64
	bit := uint64(1) << (w % 64)
	for _, before := range m.used[:word] {
		at += bits.OnesCount64(before)
	}
	return at + bits.OnesCount64(m.used[word]&(bit-1)), m.used[word]&bit != 0
}

func (m *marks) get(w order.Window) order.Offset {
	if at, used := m.place(w); used {
		return m.offsets[at]
	}
	return order.NoOffset
}

func (m *marks) set(w order.Window, offset order.Offset) {
	at, used := m.place(w)
	if used {
		m.offsets[at] = offset
		return
	}
	m.used[w/64] |= 1 << (w % 64)
	m.offsets = slices.Insert(m.offsets, at, offset)
}

func (m *marks) empty() bool { return len(m.offsets) == 0 }

func (m *marks) all() iter.Seq2[order.Window, order.Offset] {
	return func(yield func(order.Window, order.Offset) bool) {
		at := 0
		for word, left := range m.used {
			for ; left != 0; left &= left - 1 {
				if !yield(order.Window(64*word+bits.TrailingZeros64(left)), m.offsets[at]) {
					return
				}
				at++
			}
		}
	}
}

// within returns a copy of the marks of a span.
func (m *marks) within(span order.Span) (part marks) {
	for w, offset := range m.all() {
		if span.Holds(w) {
			part.set(w, offset)
		}
	}
	return part
}

// add takes over the marks of other windows.
func (m *marks) add(other marks) {
	for w, offset := range other.all() {
		m.set(w, offset)
	}
}
