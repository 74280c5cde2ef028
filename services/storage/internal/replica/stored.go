package replica

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/progress"
)

// This file declares what a replica keeps on disk, beside its entries. Golden files pin each encoding: those of the
// checkpoint and of the JSON in this package's testdata, and those of the rows in logstore's.

// Descriptor is a replica's identity, with its range as the catalog last showed it.
type Descriptor struct {
	Range catalog.Range `json:"range"`
	ID    ID            `json:"id"`
	// Gone marks all that is left of a replica that has been removed.
	Gone bool `json:"gone,omitempty"`
	// Successor is the first of those that a Gone replica knew to have taken over.
	Successor uuid.UUID `json:"successor,omitzero"`
}

// LogID names one replica's stored form. A store that gets a range back starts a
// new one, which the clearing of the old cannot touch.
type LogID = uuid.UUID

// Log is the replica's LogID.
func (d Descriptor) Log() LogID {
	id := d.Range.ID
	binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])^uint64(d.ID))
	return id
}

// Bounds is Raft's hard state, and where the log ends. Stored entries past Last
// are leftovers.
type Bounds struct {
	Term, Vote, Commit, Last uint64
}

// TermStart is the first entry of a term.
type TermStart struct {
	Index, Term uint64
	// Tag tells the term from one of the same number on the other side of a fork.
	Tag uint64
}

// Lineage is every state that a store has been through, so that it can tell whether one that somebody else has seen
// is among them. A count alone would not do: an old copy that runs for long enough passes any count.
type Lineage struct {
	// Runs are the earlier starts, oldest first, each with as far as it got.
	Runs []catalog.StoreVersion `json:"runs,omitempty"`
	// Since is the first run that is accounted for. What anybody has seen of earlier ones is not held against the
	// store.
	Since int64 `json:"since,omitempty"`
	// Missed, unless zero, is a version that a witness has seen and that this store lacks. So it is an old copy.
	Missed catalog.StoreVersion `json:"missed,omitzero"`
}

// State is what a range's log adds up to at an index. It is the same on every replica.
type State struct {
	Applied uint64
	Head    Head
	Ceiling order.Stamp
	// Taken counts all that the range has ever held.
	Taken entry.Totals
	Shape
	Conf *raftpb.ConfState
	// Stores says where every replica that the range has ever had was placed.
	Stores map[ID]catalog.StoreID
	Dedup  dedup.State
	// Progress is empty but in a system range.
	Progress progress.Table
}

// Head is where a range's records end. Callers are told of it as a storagerpc.Head.
type Head struct {
	// Index is that of the newest entry with records, or zero.
	Index uint64
	// Last is the newest stamp in the range or its ancestors, or zero.
	Last order.Stamp
	// Expired is the stamp through which the whole Feed's records are gone.
	Expired order.Stamp
	// Sealed says that there will never be another record.
	Sealed bool
}

// Shape is what the entries of kind Reshape add up to.
type Shape struct {
	Cut        entry.Cut          `json:"cut,omitzero"`
	Settled    catalog.Generation `json:"settled,omitempty"`
	Successors []catalog.Range    `json:"successors,omitempty"`
	// Offer is the merge that the range is bound to, until its neighbour answers.
	Offer *catalog.Range `json:"offer,omitempty"`
	// Declined are the merges that will never happen.
	Declined []uuid.UUID `json:"declined,omitempty"`
}

// The formats of a checkpoint. They differ in how the dedup.State is written.
const (
	firstStateVersion = 1
	stateVersion      = 2
)

// Encode makes a checkpoint.
func (s *State) Encode() []byte {
	shape, _ := json.Marshal(s.Shape) // plain data always encodes
	e := wire.Encoder{stateVersion}.U64(s.Applied)
	e = e.U64(s.Head.Index).U64(uint64(s.Head.Last)).U64(uint64(s.Head.Expired))
	e = e.U64(uint64(s.Ceiling))
	e = e.Bool(s.Head.Sealed)
	e = e.Uvarint(s.Taken.Records).Uvarint(s.Taken.Bytes)
	e = e.Blob(shape).Blob(s.Progress.Encode())
	for _, ids := range confLists(s.Conf) {
		e = e.Count(len(*ids))
		for _, id := range *ids {
			e = e.Uvarint(id)
		}
	}
	e = e.Bool(s.Conf.GetAutoLeave()).Count(len(s.Stores))
	for _, id := range slices.Sorted(maps.Keys(s.Stores)) {
		e = e.Uvarint(uint64(id)).UUID(s.Stores[id])
	}
	return s.Dedup.Append(e)
}

// DecodeState reads a checkpoint.
func DecodeState(checkpoint []byte) (State, error) {
	s := NewState(nil)
	d := wire.Decode(checkpoint)
	format := d.U8()
	if format < firstStateVersion || format > stateVersion {
		return s, fmt.Errorf("a checkpoint has format %d, and this build reads format %d; run a newer release",
			format, stateVersion)
	}
	s.Applied = d.U64()
	s.Head.Index = d.U64()
	s.Head.Last = order.Stamp(d.U64())
	s.Head.Expired = order.Stamp(d.U64())
	s.Ceiling = order.Stamp(d.U64())
	s.Head.Sealed = d.U8() == 1
	s.Taken = entry.Totals{Records: d.Uvarint(), Bytes: d.Uvarint()}
	shapeErr := json.Unmarshal(d.Blob(), &s.Shape)
	var progressErr error
	s.Progress, progressErr = progress.Decode(d.Blob())
	for _, ids := range confLists(s.Conf) {
		for range d.Count(1) {
			*ids = append(*ids, d.Uvarint())
		}
	}
	s.Conf.AutoLeave = new(d.U8() == 1)
	const minStoreBytes = 1 + len(catalog.StoreID{})
	for range d.Count(minStoreBytes) {
		id := ID(d.Uvarint())
		s.Stores[id] = d.UUID()
	}
	if format == firstStateVersion {
		s.Dedup = dedup.DecodeFirstReleaseState(&d)
	} else {
		s.Dedup = dedup.DecodeState(&d)
	}
	return s, errors.Join(shapeErr, progressErr, d.Finish())
}

func confLists(c *raftpb.ConfState) []*[]uint64 {
	return []*[]uint64{&c.Voters, &c.Learners, &c.VotersOutgoing, &c.LearnersNext}
}
