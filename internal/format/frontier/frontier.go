// Package frontier says which of a Feed's records a Subscription has yet to deliver.
//
// Storage keeps a Frontier and gateways read by it, so both ask the one question,
// Wants, of the same code.
//
// The package touches no clock, disk or socket.
package frontier

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// Frontier is a Subscription's progress in one Feed. The zero Frontier wants every record.
type Frontier struct {
	// Done is, for each window, the stamp through which its records are acknowledged
	// or set aside. Only a seek lowers it.
	Done Stamps `json:"done"`
	// Quarantine are in order of window, and then of stamp.
	Quarantine []QuarantinedRecord `json:"asides,omitempty"`
}

// QuarantinedRecord is a quarantined record.
type QuarantinedRecord struct {
	RecordRef
	// Holds says that the later records of its key stay with it. However many there
	// are, they take no room here.
	Holds    bool        `json:"holds,omitempty"`
	Attempts uint64      `json:"attempts,omitempty"`
	At       order.Stamp `json:"at"`
	Phase    Phase       `json:"phase,omitempty"`
	// After is how far the redelivery of a released QuarantinedRecord has been acknowledged.
	After order.Stamp `json:"after,omitempty"`
}

// Phase is how far a QuarantinedRecord is on its way back.
type Phase uint8

const (
	// Quarantined records are not delivered.
	Quarantined Phase = iota
	// Released records wait for the page that holds their window to end. That page
	// was made without them, so its ack says nothing of them.
	Released
	// Replaying records are wanted again.
	Replaying
)

func (a QuarantinedRecord) covers(m RecordRef) bool {
	return m.Stamp == a.Stamp || a.Holds && m.Key == a.Key && m.Stamp > a.Stamp
}

// Wants reports whether a record is still to be delivered.
func (f *Frontier) Wants(m RecordRef) bool {
	wanted := m.Stamp > f.Done[m.Window]
	for _, a := range f.in(m.Window) {
		switch {
		case !a.covers(m):
		case a.Phase == Replaying:
			wanted = wanted || m.Stamp > a.After
		case a.Holds:
			return false
		}
	}
	return wanted
}

// Withholds reports whether a record is in quarantine, or held behind one that is.
func (f *Frontier) Withholds(m RecordRef) bool {
	return slices.ContainsFunc(f.in(m.Window), func(a QuarantinedRecord) bool {
		return a.covers(m) && (a.Phase == Quarantined || a.Phase == Released && m.Stamp > a.After)
	})
}

// Start is a stamp at or before which the windows have no wanted record.
func (f *Frontier) Start(windows order.WindowSet) order.Stamp {
	start := order.Stamp(math.MaxInt64)
	for w := range windows.All() {
		start = min(start, f.StartOf(w))
	}
	return start
}

// StartOf is Start for one window.
func (f *Frontier) StartOf(w order.Window) order.Stamp {
	start := f.Done[w]
	for _, a := range f.in(w) {
		if a.Phase == Replaying {
			start = min(start, a.After)
		}
	}
	return start
}

// Advance notes that a window has no wanted record left at or before a stamp.
func (f *Frontier) Advance(w order.Window, to order.Stamp) {
	f.Done[w] = max(f.Done[w], to)
	from, end := f.bounds(w)
	for i := end - 1; i >= from; i-- {
		a := &f.Quarantine[i]
		if a.Phase != Replaying {
			continue
		}
		if a.After = max(a.After, to); a.After >= f.Done[w] || !a.Holds && a.After >= a.Stamp {
			f.Quarantine = slices.Delete(f.Quarantine, i, i+1)
		}
	}
}

// FindQuarantined gives the QuarantinedRecord at a position, or nil. It is good until the Frontier next changes.
func (f *Frontier) FindQuarantined(p order.Position) *QuarantinedRecord {
	if i, ok := f.search(p); ok {
		return &f.Quarantine[i]
	}
	return nil
}

// AddToQuarantine adds a QuarantinedRecord, in place of any at its position. A hold also takes the place
// of the replay that it has interrupted.
func (f *Frontier) AddToQuarantine(a QuarantinedRecord) {
	f.Quarantine = slices.DeleteFunc(f.Quarantine, func(old QuarantinedRecord) bool {
		return old.Position == a.Position || a.Holds && old.Holds && old.Phase == Replaying && old.Key == a.Key && old.After >= a.Stamp
	})
	i, _ := f.search(a.Position)
	f.Quarantine = slices.Insert(f.Quarantine, i, a)
}

// Release sends a Parked QuarantinedRecord on its way back. With discard, only what it holds goes.
func (f *Frontier) Release(p order.Position, discard bool) {
	i, ok := f.search(p)
	if !ok || f.Quarantine[i].Phase != Quarantined {
		return
	}
	switch a := &f.Quarantine[i]; {
	case !discard:
		a.Phase, a.After = Released, a.Stamp-1
	case a.Holds:
		a.Phase, a.After = Released, a.Stamp
	default:
		f.Quarantine = slices.Delete(f.Quarantine, i, i+1)
	}
}

// Replay makes the Released Asides of free windows wanted, and reports whether there were any.
func (f *Frontier) Replay(free func(order.Window) bool) (replayed bool) {
	for i := len(f.Quarantine) - 1; i >= 0; i-- {
		if a := &f.Quarantine[i]; a.Phase == Released && free(a.Window) {
			if a.Phase, replayed = Replaying, true; a.After >= f.Done[a.Window] {
				f.Quarantine = slices.Delete(f.Quarantine, i, i+1)
			}
		}
	}
	return replayed
}

// Clone shares no memory with f.
func (f *Frontier) Clone() Frontier {
	return Frontier{Done: f.Done, Quarantine: slices.Clone(f.Quarantine)}
}

func (f *Frontier) in(w order.Window) []QuarantinedRecord {
	from, end := f.bounds(w)
	return f.Quarantine[from:end]
}

func (f *Frontier) bounds(w order.Window) (from, end int) {
	from = sort.Search(len(f.Quarantine), func(i int) bool { return f.Quarantine[i].Window >= w })
	for end = from; end < len(f.Quarantine) && f.Quarantine[end].Window == w; {
		end++
	}
	return from, end
}

func (f *Frontier) search(p order.Position) (int, bool) {
	return slices.BinarySearchFunc(f.Quarantine, p, func(a QuarantinedRecord, p order.Position) int {
		return cmp.Or(cmp.Compare(a.Window, p.Window), cmp.Compare(a.Stamp, p.Stamp))
	})
}
