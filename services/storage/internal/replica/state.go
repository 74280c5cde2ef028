package replica

import (
	"fmt"
	"maps"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

const stateVersion = 1

// State is what a range's log adds up to at an index. It is the same on every replica.
type State struct {
	Applied uint64
	Head    rpc.Head
	Ceiling order.Stamp
	// Records and Bytes count what the log holds.
	Records, Bytes uint64
	Conf           *raftpb.ConfState
	// Stores says where every replica that the range has ever had was placed.
	Stores map[ID]catalog.StoreID
	Memory dedup.Memory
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
	s.Applied, s.Records, s.Bytes = raw.GetIndex(), s.Records+uint64(e.Batch.Len()), s.Bytes+uint64(len(raw.GetData()))
	s.Memory.Apply(e)
	switch {
	case e.Kind.HasRecords():
		s.Head = rpc.Head{Index: s.Applied, Last: e.Records().End().Stamp}
	case e.Kind == entry.Seal:
		s.Head.Sealed = true
	case e.Kind == entry.Ceiling:
		s.Ceiling = max(s.Ceiling, e.Stamp)
	}
}

// Encode makes a checkpoint.
func (s *State) Encode() []byte {
	e := wire.Encoder{stateVersion}.U64(s.Applied).U64(s.Head.Index).U64(uint64(s.Head.Last)).U64(uint64(s.Ceiling)).
		Bool(s.Head.Sealed).Uvarint(s.Records).Uvarint(s.Bytes)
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
	if format := d.U8(); format != stateVersion {
		return s, fmt.Errorf("a checkpoint has format %d, and this build reads format %d; run a newer release", format, stateVersion)
	}
	s.Applied, s.Head.Index, s.Head.Last, s.Ceiling = d.U64(), d.U64(), order.Stamp(d.U64()), order.Stamp(d.U64())
	s.Head.Sealed, s.Records, s.Bytes = d.U8() == 1, d.Uvarint(), d.Uvarint()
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
	s.Memory = dedup.DecodeMemory(&d)
	return s, d.Finish()
}

func confLists(c *raftpb.ConfState) []*[]uint64 {
	return []*[]uint64{&c.Voters, &c.Learners, &c.VotersOutgoing, &c.LearnersNext}
}
