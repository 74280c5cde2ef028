package logstore

import (
	"sync/atomic"

	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// The cache of outlines holds at most 32 MiB.
const (
	outlineSlots       = 512
	maxOutlinedRecords = 3800
)

// outlines keeps committed entries with their batches in outline. All of a Subscription's
// members survey the same ones. An entry has one slot, and takes it from whichever was there.
type outlines [outlineSlots]atomic.Pointer[outline]

type outline struct {
	log   replica.LogID
	index uint64
	entry entry.Entry
}

// outlined is read, but gives only the entry's kind, and its records in outline.
func (r *reader) outlined(index uint64) (entry.Entry, error) {
	slot := &r.outlines[(index+uint64(r.log[0])<<2)%outlineSlots]
	if kept := slot.Load(); kept != nil && kept.log == r.log && kept.index == index {
		return kept.entry, nil
	}
	e, err := r.read(index)
	if err != nil {
		return e, err
	}
	e = entry.Entry{Kind: e.Kind, Stamp: e.Stamp, Batch: e.Records().Outline().Batch}
	if e.Batch.Len() <= maxOutlinedRecords {
		slot.Store(&outline{r.log, index, e})
	}
	return e, nil
}
