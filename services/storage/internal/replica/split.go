package replica

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// A range ends with an entry that names its successors and their voters. Each of
// those voters applies it, and starts the successors from the state that it then
// has. No record is copied, and control need not be there.

// Split ends the range, and replies once that is committed.
func (o *Owner) Split(split storagerpc.Split, reply func(rpc.Nothing, error)) {
	parent := o.r.Range
	voters, err := o.founders()
	if err == nil && (split.At <= parent.Span.First || split.At > parent.Span.Last) {
		err = api.Disallow("key windows %s cannot be split at %d", parent.Span, split.At)
	}
	if err == nil {
		lower, upper := parent.Span.Cut(split.At)
		err = o.reshape(entry.Change{Succeed: []catalog.Range{
			catalog.Successor(storagerpc.SuccessorID(split.Seed, lower), lower, voters, parent),
			catalog.Successor(storagerpc.SuccessorID(split.Seed, upper), upper, voters, parent),
		}})
	}
	o.answer(err, reply)
}

// founders lists the stores that successors would start on, this one first, or
// says why the range cannot end now.
func (o *Owner) founders() ([]catalog.StoreID, error) {
	r := o.r
	switch {
	case r.Range.Purpose != catalog.ForRecords || o.sealed:
		return nil, api.Disallow("a sealed Feed keeps the ranges that it has")
	case o.shape.ended() || o.shape.Offer != nil:
		return nil, &rpc.RedirectError{Owner: r.set.Store, Reason: "its range is splitting or merging"}
	case r.moving() || len(r.state.Conf.Voters) != catalog.Copies || !r.hasOnlyVoters():
		return nil, api.Errorf(api.Unavailable, "a replica of key windows %s is moving", r.Range.Span).
			WithRemedy("send the same request again when it has arrived")
	}
	voters := []catalog.StoreID{r.set.Store}
	for _, f := range r.followers() {
		voters = append(voters, r.storeOf(f.id))
	}
	return voters, nil
}

func (o *Owner) reshape(change entry.Change) error {
	err := o.propose(entry.Entry{Kind: entry.Reshape, Change: &change})
	if err == nil {
		o.shape.apply(&change)
	}
	return err
}

// succession tells a caller who has taken over, if the range has ended.
func (r *replica) succession() error {
	if !r.state.ended() {
		return nil
	}
	end := catalog.RangeEnd{Index: r.state.Head.Index, Last: r.state.Head.Last}
	succession := &catalog.Succession{RangeEnd: end, Successors: r.state.Successors}
	return &rpc.RedirectError{Reason: "its range has ended", Ended: succession}
}

// inherits reports whether the range will start here from its parents' replicas.
func (s *Set) inherits(row catalog.Range) bool {
	if _, wasHere := s.gone[row.ID]; wasHere || row.Parents == nil || !slices.Contains(row.Founders, s.Store) {
		return false
	}
	for _, id := range row.Parents {
		if parent := s.byRange[id]; parent == nil || !parent.placed(parent.ID) {
			return false
		}
	}
	return true
}

// startSuccessors follows the checkpoint of a range that has ended. That order puts the request ids which they inherit
// on disk ahead of them. With the opposite order:
//
//  1. A successor reaches the disk, and the node crashes before its parent's last request ids do.
//  2. After the restart the successor is elected, while the parent has yet to learn that those entries are committed.
//  3. A retry of one of those requests finds no id, and is taken again.
//
// A crash between the checkpoint and the successors is harmless: Set.start sees that the range has ended.
func (r *replica) startSuccessors() {
	s := r.set
	for _, row := range r.state.Successors {
		if known, ok := s.catalog.Ranges.Get(row.ID); ok {
			row = known
		}
		_, wasHere := s.gone[row.ID]
		founder := slices.Index(row.Founders, s.Store)
		startedBefore := wasHere || s.byRange[row.ID] != nil
		belongsHere := founder >= 0 && !row.Dropped && slices.Contains(row.Holders(), s.Store)
		if startedBefore || !belongsHere {
			continue
		}
		if state, ok := s.inheritance(row); ok {
			s.create(Descriptor{Range: row, ID: ID(founder + 1)}, state)
		}
	}
}

// inheritance is a successor's first State. It stands at index 1, as if after a
// snapshot, so a replica that starts empty cannot get by on the log alone.
func (s *Set) inheritance(row catalog.Range) (State, bool) {
	state := NewState(row.Founders)
	state.Applied, state.Cut.Index = 1, 1
	for i, id := range row.Parents {
		parent := s.byRange[id]
		if parent == nil || !parent.state.ended() || parent.writes.checkpointNow {
			return state, false
		}
		from := &parent.state
		state.Head.Last = max(state.Head.Last, from.Head.Last)
		state.Head.Expired = max(state.Head.Expired, from.Head.Expired)
		state.Ceiling = max(state.Ceiling, from.Ceiling)
		inherited, _ := row.Span.Overlap(parent.Range.Span)
		if i == 0 {
			state.Dedup = from.Dedup.Within(inherited)
		} else {
			state.Dedup.Join(from.Dedup.Within(inherited))
		}
	}
	return state, true
}
