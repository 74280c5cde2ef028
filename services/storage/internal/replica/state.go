package replica

import (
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
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/progress"
)

// The formats of a checkpoint. They differ in how the Memory is written.
const (
	firstStateVersion = 1
	stateVersion      = 2
)

// State is what a range's log adds up to at an index. It is the same on every replica.
type State struct {
	Applied uint64
	Head    storagerpc.Head
	Ceiling order.Stamp
	// Taken counts all that the range has ever held.
	Taken entry.Totals
	Shape
	Conf *raftpb.ConfState
	// Stores says where every replica that the range has ever had was placed.
	Stores map[ID]catalog.StoreID
	Memory dedup.Memory
	// Progress is empty but in a system range.
	Progress progress.Table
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

// NewState is that of an empty log.
func NewState(founders []catalog.StoreID) State {
	s := State{Conf: raftpb.EnsureConfState(&raftpb.ConfState{}), Stores: map[ID]catalog.StoreID{}, Memory: dedup.NewMemory()}
	for i, store := range founders {
		s.Conf.Voters = append(s.Conf.Voters, uint64(i+1))
		s.Stores[ID(i+1)] = store
	}
	return s
}

func (s *State) apply(raw *raftpb.Entry, e entry.Entry) {
	s.Applied = raw.GetIndex()
	s.Memory.Apply(e)
	switch {
	case e.Kind.HasRecords():
		if s.kept().Records == 0 {
			s.Cut.Next = e.Stamp
		}
		s.Head.Index, s.Head.Last, s.Taken = s.Applied, e.Records().End().Stamp, e.After()
	case e.Kind == entry.Seal:
		s.Head.Sealed = true
	case e.Kind == entry.Ceiling:
		s.Ceiling = max(s.Ceiling, e.Stamp)
	case e.Kind == entry.Reshape:
		// Once the range has ended, all that its successors start from stays as it is.
		if cut := e.Change.Expire; cut != nil && !s.ended() {
			s.Head.Expired, s.Ceiling = max(s.Head.Expired, cut.Through), max(s.Ceiling, cut.Through)
		}
		s.Shape.apply(e.Change)
	}
}

func (s *Shape) apply(c *entry.Change) {
	switch {
	case c.Succeed != nil:
		s.Successors, s.Offer = c.Succeed, nil
	case c.Offer != nil:
		s.Offer = c.Offer
	case c.Decline != uuid.Nil:
		if s.Declined = append(slices.Clip(s.Declined), c.Decline); s.Offer != nil && s.Offer.ID == c.Decline {
			s.Offer = nil
		}
	case c.Expire != nil:
		through := max(s.Cut.Through, c.Expire.Through)
		if c.Expire.Index > s.Cut.Index {
			s.Cut = *c.Expire
		}
		s.Cut.Through = through
	default:
		s.Settled = max(s.Settled, c.Settle)
	}
}

func (s *Shape) ended() bool { return s.Successors != nil }

func (s *State) kept() entry.Totals { return s.Taken.Less(s.Cut.Gone) }

// Encode makes a checkpoint.
func (s *State) Encode() []byte {
	shape, _ := json.Marshal(s.Shape) // plain data always encodes
	e := wire.Encoder{stateVersion}.U64(s.Applied).U64(s.Head.Index).U64(uint64(s.Head.Last)).U64(uint64(s.Head.Expired)).
		U64(uint64(s.Ceiling)).Bool(s.Head.Sealed).Uvarint(s.Taken.Records).Uvarint(s.Taken.Bytes).Blob(shape).Blob(s.Progress.Encode())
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
	return s.Memory.Append(e)
}

// DecodeState reads a checkpoint.
func DecodeState(checkpoint []byte) (State, error) {
	s, d := NewState(nil), wire.Decode(checkpoint)
	format := d.U8()
	if format < firstStateVersion || format > stateVersion {
		return s, fmt.Errorf("a checkpoint has format %d, and this build reads format %d; run a newer release", format, stateVersion)
	}
	s.Applied, s.Head.Index, s.Head.Last, s.Head.Expired = d.U64(), d.U64(), order.Stamp(d.U64()), order.Stamp(d.U64())
	s.Ceiling, s.Head.Sealed, s.Taken = order.Stamp(d.U64()), d.U8() == 1, entry.Totals{Records: d.Uvarint(), Bytes: d.Uvarint()}
	shapeErr := json.Unmarshal(d.Blob(), &s.Shape)
	var progressErr error
	s.Progress, progressErr = progress.Decode(d.Blob())
	for _, ids := range confLists(s.Conf) {
		for range d.Count(1) {
			*ids = append(*ids, d.Uvarint())
		}
	}
	s.Conf.AutoLeave = new(d.U8() == 1)
	for range d.Count(17) {
		id := ID(d.Uvarint())
		s.Stores[id] = d.UUID()
	}
	if format == firstStateVersion {
		s.Memory = dedup.DecodeFirstReleaseMemory(&d)
	} else {
		s.Memory = dedup.DecodeMemory(&d)
	}
	return s, errors.Join(shapeErr, progressErr, d.Finish())
}

func confLists(c *raftpb.ConfState) []*[]uint64 {
	return []*[]uint64{&c.Voters, &c.Learners, &c.VotersOutgoing, &c.LearnersNext}
}
