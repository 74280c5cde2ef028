package sim

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// bootstrap makes some nodes, and a Feed of one range.
func (w *world) bootstrap(nodes int) {
	w.network.cut = map[[2]*node]bool{}
	w.feed = w.newID()
	var rows catalog.Delta
	for i := range nodes {
		n := &node{w: w, name: fmt.Sprint("node-", i+1), storage: w.newStorage(), slowDisk: usualSync}
		w.nodes = append(w.nodes, n)
		rows.Through++
		meta := catalog.Meta{ID: n.store, Name: n.name, Change: rows.Through}
		rows.Nodes = append(rows.Nodes, catalog.Node{Meta: meta})
		n.start()
	}

	// The system Feed is there already, so that a wipe does not make its ranges.
	rows.Through++
	rows.Feeds = []catalog.Feed{{Meta: catalog.Meta{ID: catalog.SystemFeed, Change: rows.Through}}}

	rows.Through++
	stores := []catalog.StoreID{w.nodes[0].store, w.nodes[1].store, w.nodes[2].store}
	w.root = catalog.Range{
		Meta: catalog.Meta{ID: w.newID(), Parent: w.feed, Change: rows.Through},
		Span: order.AllWindows(), Founders: stores, Stores: stores,
	}
	rows.Ranges = []catalog.Range{w.root}
	w.catalog = w.catalog.Merge(rows)
}

func (w *world) change(row catalog.Range, step catalog.Step) {
	step.Range, step.Seen = row.ID, row.Change
	w.catalog = catalog.ApplyRangePlan(w.catalog, catalog.RangePlan{Steps: []catalog.Step{step}})
}

// loads is what the nodes that are up say of the ranges that they own.
func (w *world) loads() map[uuid.UUID]storagerpc.RangeLoad {
	loads := map[uuid.UUID]storagerpc.RangeLoad{}
	for _, n := range w.nodes {
		if n.run == nil {
			continue
		}
		for _, load := range n.set.Loads(true) {
			if load.Epoch >= loads[load.Range].Epoch {
				loads[load.Range] = load
			}
		}
	}
	return loads
}

// arrange records in the catalog what storage has done, often late.
func (w *world) arrange(a *actor) {
	for {
		a.sleep(w.upTo(time.Second))
		loads := w.loads()
		for _, row := range w.catalog.AllRangesOf(w.feed) {
			switch load, owned := loads[row.ID]; {
			case load.Successors != nil && row.End == nil:
				w.stats[[]string{"merged ranges", "splits"}[len(load.Successors)-1]]++
				end := catalog.RangeEnd{Index: load.Head.Index, Last: load.Head.Last}
				w.change(row, catalog.Step{Ended: &catalog.Succession{RangeEnd: end, Successors: load.Successors}})
			case owned && row.Leaving != nil && load.Settled == row.Generation:
				w.stats["moves"]++
				w.change(row, catalog.Step{Settled: true})
			}
		}
	}
}

// reshape splits, merges and moves at random, with far less care than control takes.
func (w *world) reshape(a *actor) {
	pause := 300*time.Millisecond + w.upTo(3*time.Second)
	for a.sleep(w.upTo(pause)); w.faultsOn; a.sleep(w.upTo(pause)) {
		ranges := w.catalog.RangesOf(w.feed)
		at := w.random.IntN(len(ranges))
		row := ranges[at]
		seed := w.newID()
		switch {
		case w.chance(0.4):
			w.move(pick(w, w.catalog.AllRangesOf(w.feed)))
		case at+1 < len(ranges) && row.Span.Last+1 == ranges[at+1].Span.First && w.chance(0.7):
			merge := storagerpc.Merge{Range: row.ID, Neighbour: ranges[at+1], Seed: seed}
			_, _ = atOwner(w, a, row, func(o *replica.Owner, _ order.Stamp, reply func(rpc.Nothing, error)) {
				o.Merge(merge, reply)
			})
		case len(ranges) < 4:
			split := storagerpc.Split{Range: row.ID, At: row.Span.Middle(), Seed: seed}
			_, _ = atOwner(w, a, row, func(o *replica.Owner, _ order.Stamp, reply func(rpc.Nothing, error)) {
				o.Split(split, reply)
			})
		}
	}
}

// move leaves alone, as control does, a range that a successor may still need.
func (w *world) move(row catalog.Range) {
	loads := w.loads()
	load, owned := loads[row.ID]
	hasNoOwner := func(successor catalog.Range) bool { return loads[successor.ID].Epoch == 0 }
	needed := slices.ContainsFunc(load.Successors, hasNoOwner)
	if !owned || needed || load.Awaits != uuid.Nil {
		return
	}
	stores := slices.Clone(row.Stores)
	if to := pick(w, w.nodes).store; !slices.Contains(stores, to) {
		stores[w.random.IntN(len(stores))] = to
	} else {
		slices.Reverse(stores)
	}
	w.change(row, catalog.Step{Stores: stores})
}

// expire takes away the start of the Feed, but for requests that may yet be retried.
func (w *world) expire(a *actor) {
	var view view
	for a.sleep(w.upTo(8 * time.Second)); w.faultsOn; a.sleep(w.upTo(2 * time.Second)) {
		records, _ := w.read(a, &view, w.expiredThrough())
		old := slices.IndexFunc(records, func(r record) bool {
			at, answered := w.answeredAt[r.ID]
			return r.requested && (!answered || w.now-at < maxCallAge)
		})
		// A Cursor names a record, but expiry takes a whole stamp.
		if old < 1 || records[old-1].at.Stamp == records[old].at.Stamp {
			continue
		}
		w.archive = append(w.archive, records[:old]...)
		w.stats["expiries"]++
		for _, row := range w.catalog.AllRangesOf(w.feed) {
			w.trim(a, row, records[old-1].at.Stamp)
		}
	}
}

func (w *world) expiredThrough() (last order.Position) {
	if len(w.archive) > 0 {
		last = w.archive[len(w.archive)-1].at
	}
	return last
}

func (w *world) trim(a *actor, row catalog.Range, through order.Stamp) {
	n := w.likelyOwner(row)
	_, _ = call(w, a, n, func(reply func(rpc.Nothing, error)) {
		keeper, notOwner := n.set.OwnerEvenIfEnded(row.ID)
		kept, unreadable := n.set.Readable(row.ID, 0)
		if notOwner != nil || unreadable != nil {
			return
		}
		cut, err := n.logs.CutAt(kept, through)
		if err != nil {
			n.readFailed(kept, err)
			return
		}
		keeper.Trim(cut, reply)
	})
}

// shortOfCopies says why some range could not lose one now.
func (w *world) shortOfCopies() error {
	loads := w.loads()
	for _, row := range w.catalog.AllRangesOf(w.feed) {
		load := loads[row.ID]
		endUnrecorded := load.Successors != nil && row.End == nil
		if load.Epoch == 0 || row.Leaving != nil || load.Awaits != uuid.Nil || endUnrecorded {
			return fmt.Errorf("range %s (%s) has no owner, or is changing: %+v", row.ID, row.Span, load)
		}
		for _, store := range row.Stores {
			n := w.nodeOf(store)
			if n == nil || n.run == nil || len(n.unsynced) > 0 {
				return fmt.Errorf("a store of range %s is down or busy", row.ID)
			}
			if _, err := n.set.Readable(row.ID, 2); err != nil {
				return fmt.Errorf("range %s on %s: %w", row.ID, n.name, err)
			}
		}
	}
	return nil
}

// unsettled says why the Riverbed is not yet as the catalog has it.
func (w *world) unsettled() error {
	for _, n := range w.nodes {
		if n.run == nil || n.set.Behind() > 0 {
			return fmt.Errorf("%s is down or behind", n.name)
		}
		for _, id := range n.set.Ranges() {
			if row, _ := w.catalog.Ranges.Get(id); !slices.Contains(row.Stores, n.store) {
				return fmt.Errorf("%s has a replica of range %s that it should not", n.name, id)
			}
		}
	}
	return w.shortOfCopies()
}

var errRepairing = errors.New("a replica is being repaired")

// compareLogs holds each range's replicas against each other, entry for entry.
func (w *world) compareLogs() error {
	if w.unsettled() != nil {
		return errRepairing
	}
	for _, row := range w.catalog.AllRangesOf(w.feed) {
		var first []byte
		for i, store := range row.Stores {
			n := w.nodeOf(store)
			kept, _ := n.set.Readable(row.ID, 0)
			entries, err := n.logs.Entries(kept.Log, kept.Cut.Index+1, kept.Applied, math.MaxInt)
			if err != nil {
				n.readFailed(kept, err)
				return errRepairing
			}
			log := fmt.Append(nil, kept.Cut, kept.Applied, kept.Head, kept.Taken)
			for _, e := range entries {
				log = wire.Encoder(log).U64(e.GetTerm()).Blob(e.GetData())
			}
			if i == 0 {
				first = log
			} else if !bytes.Equal(first, log) {
				return fmt.Errorf("the replicas of range %s differ: %.200q and %.200q", row.ID, first, log)
			}
		}
	}
	return nil
}
