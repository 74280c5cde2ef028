package storagerpc

import (
	"cmp"
	"context"
	"io"

	"github.com/google/uuid"
	"github.com/segmentio/encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

const scanPath = "/range/scan"

// Scan asks any replica for committed records, in order.
type Scan struct {
	Range uuid.UUID `json:"range"`
	// Index and Last come from a Head. A replica that has not applied that entry declines.
	Index   uint64         `json:"index"`
	Last    order.Stamp    `json:"last"`
	After   order.Position `json:"after"`
	Through order.Stamp    `json:"through"`
	// Limit, if above zero, is the most records that the caller can use.
	Limit int `json:"limit,omitempty"`
	// Tail takes the last Limit records instead of the first.
	Tail bool `json:"tail,omitempty"`
	// Windows, unless empty, keeps only the records of those, after Limit has counted them all.
	Windows order.WindowSet `json:"windows,omitzero"`
	// Outline asks for batches in outline.
	Outline bool `json:"outline,omitempty"`
	// From, unless zero, is the Next of the Portion before.
	From uint64 `json:"from,omitempty"`
	// Bytes ends a Portion after the entry that brings it to so many.
	Bytes int `json:"bytes,omitempty"`
	// Room, unless zero, is the most that the caller can hold of a Portion, as RoomFor counts it. The Portion ends
	// with an rpc.RoomError ahead of a batch that would not fit.
	Room int `json:"room,omitempty"`
	// For is the API key, Pipe or Rowset on whose share of the node's memory the Scan draws.
	For uuid.UUID `json:"for,omitzero"`
}

// BatchOverheadBytes stands for all that is held of a batch but its own bytes.
const BatchOverheadBytes = 256

// RoomFor is the memory that a batch of a Portion takes.
func RoomFor(records batch.Stamped) int { return len(records.Bytes()) + BatchOverheadBytes }

// Wanted gives the bounds of those of a batch's records that lie between After and Through.
func (s Scan) Wanted(records batch.Stamped) (lo, hi int) {
	return records.CountThrough(s.After), records.CountThrough(order.EndOf(s.Through))
}

// Pick passes on those of the records from lo up to hi that are in the Windows.
func (s Scan) Pick(records batch.Stamped, lo, hi int, emit func(batch.Stamped) error) error {
	switch {
	case lo >= hi:
		return nil
	case s.Windows == order.WindowSet{}:
		return emit(records.Slice(lo, hi))
	}
	return records.Runs(func(i int) bool { return lo <= i && i < hi && s.Windows.Has(records.Window(i)) }, emit)
}

// RangeCount asks any replica how many records a Scan without Through or Limit would give.
const RangeCount rpc.Route[Scan, uint64] = "/range/count"

// RangeStretch asks any replica how far a Scan's first Limit records or first Bytes reach or, with Tail, its last.
const RangeStretch rpc.Route[Scan, Stretch] = "/range/stretch"

// Stretch is the first or the last part of a Scan. It has a record if the Scan has, and whole entries but at its Limit.
type Stretch struct {
	// Edge is its last stamp or, with Tail, a stamp that it follows. If it is all of the Scan, that may be
	// Through, or zero.
	Edge    order.Stamp `json:"edge"`
	Records uint64      `json:"records"`
	// Bytes counts the entries that it touches.
	Bytes uint64 `json:"bytes"`
}

// Portion is the answer to one call of a Scan. A replica keeps nothing between calls,
// so a reader that is slow, or stops early, costs it nothing.
type Portion struct {
	Batches []batch.Stamped
	// Next is the entry to go on from, or zero if the Scan is complete.
	Next uint64
}

// ServeScan has a server answer scans. The handler's batches need only outlive each
// call of emit, and it returns the Portion's Next.
func ServeScan(
	server rpc.Server, handle func(ctx context.Context, scan Scan, emit func(batch.Stamped) error) (uint64, error),
) {
	server.HandleDownload(scanPath, func(ctx context.Context, request []byte, w io.Writer) {
		var scan Scan
		var next uint64
		err := json.Unmarshal(request, &scan)
		if err == nil {
			used := 0
			next, err = handle(ctx, scan, func(records batch.Stamped) error {
				used += RoomFor(records)
				if scan.Room > 0 && used > scan.Room {
					return &rpc.RoomError{Bytes: RoomFor(records), After: records.First - 1}
				}
				_, err := records.Frame(stream.KindRecords).WriteTo(w)
				return cmp.Or(err, ctx.Err())
			})
		}
		last := wire.NewFrame(stream.KindEnd, wire.Encoder{}.U64(next))
		if err != nil {
			last = wire.NewFrame(kindFailure, rpc.EncodeFailure(err))
		}
		_, _ = last.WriteTo(w)
	})
}

// Call reads one Portion from a node. With an error it gives the batches that came before that.
func (s Scan) Call(ctx context.Context, from rpc.Downloader, addr string) (got Portion, err error) {
	request, _ := json.Marshal(&s) // plain data always encodes
	response, err := from.Download(ctx, addr, scanPath, request)
	if err != nil {
		return got, err
	}
	defer response.Close()
	for frames := wire.NewReader(response, batch.MaxFrameBytes); ; {
		kind, body, err := frames.Next()
		if err != nil {
			return got, &rpc.UnreachableError{Addr: addr, Sent: true, Err: err}
		}
		if kind != stream.KindRecords {
			_, _ = frames.Peek() // a response that is closed before its end costs a reset
			got.Next, err = parseScanEnd(kind, body)
			return got, err
		}
		records, err := batch.ParseStamped(body)
		if err != nil {
			return got, err
		}
		got.Batches = append(got.Batches, records)
	}
}

func parseScanEnd(kind wire.Kind, body []byte) (next uint64, err error) {
	if kind != stream.KindEnd {
		return 0, rpc.DecodeFailure(body)
	}
	end := wire.Decode(body)
	next = end.U64()
	return next, end.Finish()
}
