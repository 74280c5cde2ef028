package catalog

import (
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// A session is known by a name and an epoch. So whatever comes to have a name, by CREATE or by RENAME, must number
// its sessions above all that the name has had.

// Epochs is all that is left of the Writers and Readers that have been forgotten or renamed: where the sessions of a
// namesake must begin. It is never changed in place.
type Epochs struct {
	Writers floors `json:"writers,omitempty"`
	Readers floors `json:"readers,omitempty"`
}

// floors is keyed by a short hash of the name, which bounds it. Any higher epoch will do for names that share one.
type floors map[uint16]uint64

func (f floors) of(name string) uint64 { return f[uint16(xxhash.Sum64String(name))] }

func (f floors) raise(name string, epoch uint64) {
	if epoch > f.of(name) {
		f[uint16(xxhash.Sum64String(name))] = epoch
	}
}

func (f floors) clone() floors {
	cloned := floors{}
	maps.Copy(cloned, f)
	return cloned
}

// epochsThrough adds the Writers and Readers that were dropped through a Change.
func (s *State) epochsThrough(through Change) Epochs {
	epochs := Epochs{Writers: s.Epochs.Writers.clone(), Readers: s.Epochs.Readers.clone()}
	for w := range s.Writers.Since(s.Forgotten) {
		if w.Dropped && w.Change <= through {
			epochs.Writers.raise(w.Name, uint64(w.Epoch))
		}
	}
	for r := range s.Readers.Since(s.Forgotten) {
		if r.Dropped && r.Change <= through {
			epochs.Readers.raise(r.Name, r.EpochBase+epochsPerReader)
		}
	}
	return epochs
}

// lastWriterEpoch is no lower than any that the earlier Writers of a name had under it.
func (s State) lastWriterEpoch(name string) order.Epoch {
	last := order.Epoch(s.Epochs.Writers.of(name))
	for dropped := range s.Writers.Predecessors(name) {
		last = max(last, dropped.Epoch)
	}
	return last
}

// lastReaderEpoch is lastWriterEpoch for Readers.
func (s State) lastReaderEpoch(name string) uint64 {
	last := s.Epochs.Readers.of(name)
	for dropped := range s.Readers.Predecessors(name) {
		last = max(last, dropped.EpochBase+epochsPerReader)
	}
	return last
}

// renumberWriter follows a rename. The session goes on, unless the new name has had its epoch.
func (s *State) renumberWriter(w *Writer, oldName string) *Fence {
	had, last := w.Epoch, s.lastWriterEpoch(w.Name)
	s.Epochs.Writers = s.Epochs.Writers.clone()
	s.Epochs.Writers.raise(oldName, uint64(had))
	if had > last || last == 0 {
		return nil
	}
	w.Epoch = last
	w.InSession = false
	return w.fence()
}

// renumberReader follows a rename. Gateways refuse a session that the new EpochBase has passed.
func (s *State) renumberReader(r *Reader, oldName string) *Fence {
	last := s.lastReaderEpoch(r.Name)
	s.Epochs.Readers = s.Epochs.Readers.clone()
	s.Epochs.Readers.raise(oldName, r.EpochBase+epochsPerReader)
	r.EpochBase = max(r.EpochBase, last)
	return nil
}
