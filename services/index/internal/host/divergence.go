package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// Copies agree because they read the same records. If a Feed loses acknowledged records, only some copies may have
// applied them, and nothing that follows would mend that. So each node compares its copies' digests with those of the
// other holders. A copy that is outvoted stops serving, and takes a snapshot from one that outvoted it.

const (
	// compareInterval is the pause between a node's comparisons.
	compareInterval = 5 * time.Second
	// Busy copies are never at the same record at the same moment. So each notes a Digest whenever the Feed's stamps
	// enter a new digestPeriod, which all do at the same record, and keeps the last keptDigests.
	digestPeriod = order.Stamp(time.Second)
	keptDigests  = 8
)

var errDiverged = errors.New("the copy differs from its peers")

// digestLog is a copy's latest Digests. A change to it leaves earlier copies of the value as they were.
type digestLog struct {
	periodic []indexrpc.Digest
	// atEnd is zero unless the copy has applied nothing since it last reached the Feed's end.
	atEnd indexrpc.Digest
}

func (l *digestLog) leaveEnd() { l.atEnd = indexrpc.Digest{} }

func digestOf(head *engine.Head, through order.Stamp) indexrpc.Digest {
	return indexrpc.Digest{
		Through: through, Revision: head.Revision, LateFor: head.LateFor, Sequence: head.Sequence, Hash: head.Digest,
	}
}

// beforeRecord takes the Head to which a record with the stamp is about to be applied. It must owe nothing by then.
func (l *digestLog) beforeRecord(head *engine.Head, stamp order.Stamp) {
	l.leaveEnd()
	last := head.Position.Stamp
	if stamp/digestPeriod == last/digestPeriod {
		return
	}
	kept := l.periodic[max(len(l.periodic)+1-keptDigests, 0):]
	l.periodic = append(slices.Clip(kept), digestOf(head, last))
}

// noteEnd takes the Head of a copy that has read its Feed to the end.
func (l *digestLog) noteEnd(head engine.Head, end order.Stamp) {
	l.atEnd = digestOf(&head, max(end, head.Clock)) // rows may have expired since the last record
	l.atEnd.AtEnd = true
}

// comparableDigests is empty unless the copy is fit to be refilled from.
func (s status) comparableDigests() []indexrpc.Digest {
	if !s.ready() || !s.saved.Built || s.filling || s.problem != nil {
		return nil
	}
	if !s.digests.atEnd.AtEnd {
		return s.digests.periodic
	}
	return append(slices.Clip(s.digests.periodic), s.digests.atEnd)
}

func (h *Host) digests(_ context.Context, ids []uuid.UUID) (map[uuid.UUID][]indexrpc.Digest, error) {
	digests := map[uuid.UUID][]indexrpc.Digest{}
	for _, id := range ids {
		if r := h.find(id); r != nil {
			digests[id] = r.status().comparableDigests()
		}
	}
	return digests, nil
}

func (h *Host) watchForDivergence() {
	for process.Sleep(h.ctx, compareInterval) {
		h.compareCopies()
	}
}

// compareCopies marks each of this node's copies that its peers outvote.
func (h *Host) compareCopies() {
	replicas := h.all()
	if len(replicas) == 0 {
		return
	}
	slots := make([]rowstore.Slot, len(replicas))
	for i, r := range replicas {
		slots[i] = r.status().saved.Slot
	}
	answers := askPeers(h.ctx, h, indexrpc.RowsDigests, copyIDs(replicas))
	for i, r := range replicas {
		row, _ := h.state().Rowset(r.row.ID)
		digests := map[string][]indexrpc.Digest{}
		for _, node := range row.Holders {
			digests[node] = answers[node][r.def.Copy]
		}
		if winners := outvoters(h.Name, row.Holders, digests); len(winners) > 0 {
			r.markDiverged(row.Name, slots[i], winners)
		}
	}
}

// outvoters names the holders whose rows are to replace those of self, if any are. It goes by the latest point at
// which the digests decide that.
//
// A majority of the holders decides. If all have a digest and there is none, the first holder does, since callers
// prefer it. Less than that decides nothing, so that no copy is given up for the sake of a silent node.
//
// A copy that was late for an alteration has no vote, unless it agrees with one that was not.
func outvoters(self string, holders []string, digests map[string][]indexrpc.Digest) []string {
	for _, own := range slices.Backward(digests[self]) {
		votes := votesAt(own, holders, digests)
		complete := len(votes) > 0 && len(votes) == len(holders)
		votes = withoutLate(votes)
		var voters, winners []string
		for _, v := range votes {
			voters = append(voters, v.node)
			if agreeing := v.sharedBy(votes); len(agreeing) > len(holders)/2 {
				winners = agreeing
			}
		}
		switch {
		case winners != nil:
		case !slices.Contains(voters, self) && slices.Contains(holders, self):
			winners = voters
		case complete:
			winners = voters[:1]
		}
		switch {
		case slices.Contains(winners, self):
			return nil
		case winners != nil:
			return winners
		}
	}
	return nil
}

// vote is a holder's Digest at one point.
type vote struct {
	node string
	indexrpc.Digest
}

// votesAt has, in their order, the holders that have a Digest at the same point as the given one.
func votesAt(point indexrpc.Digest, holders []string, digests map[string][]indexrpc.Digest) (votes []vote) {
	samePoint := func(d indexrpc.Digest) bool {
		return d.Through == point.Through && d.AtEnd == point.AtEnd && d.Revision == point.Revision
	}
	for _, node := range holders {
		if at := slices.IndexFunc(digests[node], samePoint); at >= 0 {
			votes = append(votes, vote{node, digests[node][at]})
		}
	}
	return votes
}

func (v vote) agrees(other vote) bool { return v.Sequence == other.Sequence && v.Hash == other.Hash }

func (v vote) sharedBy(votes []vote) (nodes []string) {
	for _, other := range votes {
		if v.agrees(other) {
			nodes = append(nodes, other.node)
		}
	}
	return nodes
}

// withoutLate keeps the votes that agree with one of the copies that have been on time for longest.
func withoutLate(votes []vote) []vote {
	if len(votes) == 0 {
		return nil
	}
	least := slices.MinFunc(votes, func(a, b vote) int { return cmp.Compare(a.LateFor, b.LateFor) }).LateFor
	return slices.DeleteFunc(slices.Clone(votes), func(v vote) bool {
		return !slices.ContainsFunc(votes, func(other vote) bool { return other.LateFor == least && v.agrees(other) })
	})
}

// markDiverged takes the copy out of service, unless it has left the compared slot by being refilled since.
func (r *replica) markDiverged(name string, compared rowstore.Slot, winners []string) {
	r.publish(func(s *status) {
		if s.saved.Slot != compared {
			return
		}
		r.host.Log.Error("a copy differs from its peers, and will be refilled; "+
			"its Feed has probably lost records, or it heard of an ALTER late",
			"name", name, "generation", r.generation.Number, "sequence", s.state.Sequence, "peers", winners)
		s.outvotedBy = winners
		s.problem = api.Errorf(api.Damaged, "its rows differ from those on %s, and are being replaced",
			strings.Join(winners, " and ")).
			WithRemedy("keep those index nodes running; if they are gone for good, restart this one to keep its rows")
	})
	signal(r.recheck)
}

// replaceDiverged refills the copy from one of the nodes that outvoted it.
func (r *replica) replaceDiverged() error {
	// A snapshot is of use only if the Feed still holds all that follows it.
	horizon, err := r.host.router.Horizon(r.ctx, r.row.Feed)
	if err != nil && !errors.Is(err, api.NotFound) {
		return err
	}
	r.noteExpired(horizon.Expired)
	if !r.refillFromAny(r.status().outvotedBy) {
		return errDiverged
	}
	return nil
}
