package sim

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/dev/history"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

type record struct {
	history.Seen
	at order.Position
	// requested records came by the request path.
	requested bool
}

func seen(records []record) []history.Seen {
	all := make([]history.Seen, len(records))
	for i, r := range records {
		all[i] = r.Seen
	}
	return all
}

// follow keeps up with the Feed.
func (w *world) follow(a *actor) {
	var v view
	for last := (record{}); w.faultsOn; a.sleep(w.upTo(400 * time.Millisecond)) {
		done := w.history.Read(last.Cursor)
		records, err := w.read(a, &v, last.at)
		done(seen(records), err == nil)
		if errors.Is(err, api.CursorExpired) {
			last = w.archive[len(w.archive)-1]
		} else if len(records) > 0 {
			last = records[len(records)-1]
		}
	}
}

// read makes one attempt at all the records after a position.
func (w *world) read(a *actor, v *view, after order.Position) (records []record, err error) {
	var newest order.Stamp
	heads := onEach(w, a, v, func(o *replica.Owner, _ order.Stamp, reply func(storagerpc.Head, error)) {
		o.Head(reply)
	})
	for _, head := range heads {
		newest = max(newest, head.Last)
	}
	heads = onEach(w, a, v, func(o *replica.Owner, now order.Stamp, reply func(storagerpc.Head, error)) {
		o.Close(newest, now, reply)
	})
	for _, row := range v.ranges {
		end := row.End
		if end == nil {
			end = &catalog.RangeEnd{Index: heads[0].Index, Last: heads[0].Last}
			heads = heads[1:]
		}
		if end.Index == 0 || end.Last < after.Stamp {
			continue
		}
		found, err := w.scan(row.ID, storagerpc.Scan{Index: end.Index, Last: end.Last, After: after, Through: newest})
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	slices.SortFunc(records, func(x, y record) int { return x.at.Compare(y.at) })
	return records, nil
}

// scan reads from any replica that is willing.
func (w *world) scan(rng uuid.UUID, scan storagerpc.Scan) (records []record, err error) {
	for _, i := range w.random.Perm(len(w.nodes)) {
		n := w.nodes[i]
		if n.run == nil {
			continue
		}
		kept, err := n.set.Readable(rng, scan.Index)
		if err != nil {
			continue
		}
		if scan.After.Stamp < kept.Cut.Through {
			return nil, storagerpc.Expired(w.feed, kept.Cut.Through)
		}
		records = nil
		_, err = n.logs.Scan(nil, kept, scan, func(run batch.Stamped) error {
			records = w.appendRecords(records, run)
			return nil
		})
		if err == nil {
			return records, nil
		}
		n.readFailed(kept, err)
	}
	return nil, errNoAnswer
}

func (w *world) appendRecords(records []record, run batch.Stamped) []record {
	for i := range run.Len() {
		read := run.Record(i, api.Source{FeedID: w.feed})
		number, _, _ := bytes.Cut(read.Payload, []byte(" "))
		n, err := strconv.Atoi(string(number))
		w.fail(err)
		id := history.ID{Key: string(read.Key), N: n}
		records = append(records, record{history.Seen{ID: id, Cursor: read.Cursor}, run.Position(i), !streamed(id)})
	}
	return records
}
