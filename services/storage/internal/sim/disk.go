package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// disk is what has been synced on one store.
type disk struct {
	descriptors map[uuid.UUID]replica.Descriptor
	logs        map[replica.LogID]*storedLog
	requests    map[uuid.UUID]dedup.Request
}

type storedLog struct {
	bounds     replica.Bounds
	terms      []replica.TermStart
	checkpoint []byte
	entries    map[uint64]*raftpb.Entry
}

func newDisk() *disk {
	return &disk{descriptors: map[uuid.UUID]replica.Descriptor{}, logs: map[replica.LogID]*storedLog{}, requests: map[uuid.UUID]dedup.Request{}}
}

func (d *disk) apply(w replica.Write) {
	if w.Descriptor != nil {
		if d.descriptors[w.Range] = *w.Descriptor; w.Descriptor.Gone {
			delete(d.logs, w.Log)
			return
		}
	}
	if d.logs[w.Log] == nil {
		d.logs[w.Log] = &storedLog{entries: map[uint64]*raftpb.Entry{}}
	}
	log := d.logs[w.Log]
	log.bounds = w.Bounds
	for _, e := range slices.Concat(w.Entries, w.Copies) {
		log.entries[e.GetIndex()] = e
	}
	for _, request := range w.Requests {
		d.requests[request.ID] = request
	}
	if w.Terms != nil {
		log.terms = w.Terms
	}
	if w.Checkpoint != nil {
		log.checkpoint = w.Checkpoint
	}
	if w.Cut != nil {
		maps.DeleteFunc(log.entries, func(index uint64, _ *raftpb.Entry) bool { return index <= w.Cut.Index })
	}
}

func (d *disk) load() (all []replica.Saved, err error) {
	for _, id := range slices.SortedFunc(maps.Keys(d.descriptors), catalog.CompareIDs) {
		saved := replica.Saved{Descriptor: d.descriptors[id]}
		if log := d.logs[saved.Log()]; !saved.Gone {
			saved.Bounds, saved.Terms = log.bounds, slices.Clone(log.terms)
			if saved.State, err = replica.DecodeState(log.checkpoint); err != nil {
				return nil, err
			}
			if saved.Tail, err = d.entries(saved.Log(), saved.State.Applied+1, log.bounds.Last); err != nil {
				return nil, err
			}
		}
		all = append(all, saved)
	}
	return all, nil
}

func (d *disk) entries(id replica.LogID, from, through uint64) (entries []*raftpb.Entry, err error) {
	for index := from; index <= through; index++ {
		if d.logs[id] == nil || d.logs[id].entries[index] == nil {
			return nil, fmt.Errorf("entry %d is not on disk", index)
		}
		entries = append(entries, d.logs[id].entries[index])
	}
	return entries, nil
}

// kept returns the entries that a replica says it can serve.
func (d *disk) kept(kept replica.Kept) ([]entry.Entry, error) {
	raws, err := d.entries(kept.Log, kept.Cut.Index+1, kept.Applied)
	entries := make([]entry.Entry, len(raws))
	for i := 0; i < len(raws) && err == nil; i++ {
		entries[i], err = entry.Parse(raws[i])
	}
	return entries, err
}
