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
	// or set aside. It falls only by a seek, or when a dropped Pipe gives records back.
	Done Stamps `json:"done"`
	// Quarantine is in order of window, and then of stamp.
	Quarantine []QuarantinedRecord `json:"asides,omitempty"`
}

// QuarantinedRecord is a record that was taken out of the flow, until its redelivery has been acknowledged.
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

// Phase is how far a QuarantinedRecord is on its way back. The values are stored.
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

// covers reports whether a record of its window is this one, or is held behind it.
func (q QuarantinedRecord) covers(record RecordRef) bool {
	return record.Stamp == q.Stamp || q.Holds && record.Key == q.Key && record.Stamp > q.Stamp
}

// Wants reports whether a record is still to be delivered.
func (f *Frontier) Wants(record RecordRef) bool {
	wanted := record.Stamp > f.Done[record.Window]
	for _, q := range f.quarantinedIn(record.Window) {
		switch {
		case !q.covers(record):
		case q.Phase == Replaying:
			wanted = wanted || record.Stamp > q.After
		case q.Holds:
			return false
		}
	}
	return wanted
}

// Withholds reports whether a record is in quarantine, or held behind one that is.
func (f *Frontier) Withholds(record RecordRef) bool {
	return slices.ContainsFunc(f.quarantinedIn(record.Window), func(q QuarantinedRecord) bool {
		return q.covers(record) && (q.Phase == Quarantined || q.Phase == Released && record.Stamp > q.After)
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
	for _, q := range f.quarantinedIn(w) {
		if q.Phase == Replaying {
			start = min(start, q.After)
		}
	}
	return start
}

// Advance notes that a window has no wanted record left at or before a stamp.
func (f *Frontier) Advance(w order.Window, to order.Stamp) {
	f.Done[w] = max(f.Done[w], to)
	from, end := f.bounds(w)
	for i := end - 1; i >= from; i-- {
		q := &f.Quarantine[i]
		if q.Phase != Replaying {
			continue
		}
		q.After = max(q.After, to)
		replayDone := q.After >= f.Done[w] || !q.Holds && q.After >= q.Stamp
		if replayDone {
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
func (f *Frontier) AddToQuarantine(q QuarantinedRecord) {
	f.Quarantine = slices.DeleteFunc(f.Quarantine, func(old QuarantinedRecord) bool {
		holdsSameKey := q.Holds && old.Holds && old.Key == q.Key
		interrupted := holdsSameKey && old.Phase == Replaying && old.After >= q.Stamp
		return old.Position == q.Position || interrupted
	})
	i, _ := f.search(q.Position)
	f.Quarantine = slices.Insert(f.Quarantine, i, q)
}

// Release sends a Quarantined record on its way back. With discard, only what it holds goes.
func (f *Frontier) Release(p order.Position, discard bool) {
	i, ok := f.search(p)
	if !ok || f.Quarantine[i].Phase != Quarantined {
		return
	}
	q := &f.Quarantine[i]
	switch {
	case !discard:
		q.Phase = Released
		q.After = q.Stamp - 1
	case q.Holds:
		q.Phase = Released
		q.After = q.Stamp
	default:
		f.Quarantine = slices.Delete(f.Quarantine, i, i+1)
	}
}

// Replay makes the Released records of free windows wanted, and reports whether there were any.
func (f *Frontier) Replay(free func(order.Window) bool) (replayed bool) {
	for i := len(f.Quarantine) - 1; i >= 0; i-- {
		q := &f.Quarantine[i]
		if q.Phase != Released || !free(q.Window) {
			continue
		}
		q.Phase = Replaying
		replayed = true
		// Whatever lies beyond the frontier is wanted anyway.
		if q.After >= f.Done[q.Window] {
			f.Quarantine = slices.Delete(f.Quarantine, i, i+1)
		}
	}
	return replayed
}

// Clone shares no memory with f.
func (f *Frontier) Clone() Frontier {
	return Frontier{Done: f.Done, Quarantine: slices.Clone(f.Quarantine)}
}

func (f *Frontier) quarantinedIn(w order.Window) []QuarantinedRecord {
	from, end := f.bounds(w)
	return f.Quarantine[from:end]
}

// bounds gives the indexes of a window's quarantined records.
func (f *Frontier) bounds(w order.Window) (from, end int) {
	from = sort.Search(len(f.Quarantine), func(i int) bool { return f.Quarantine[i].Window >= w })
	for end = from; end < len(f.Quarantine) && f.Quarantine[end].Window == w; {
		end++
	}
	return from, end
}

func (f *Frontier) search(p order.Position) (int, bool) {
	return slices.BinarySearchFunc(f.Quarantine, p, func(q QuarantinedRecord, p order.Position) int {
		return cmp.Or(cmp.Compare(q.Window, p.Window), cmp.Compare(q.Stamp, p.Stamp))
	})
}
