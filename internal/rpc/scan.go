package rpc

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/stream"
	"github.com/whitewater-go/whitewater/internal/wire"
)

const scanPath = "/range/scan"

// Scan asks any replica for committed records, in order.
type Scan struct {
	Range uuid.UUID `json:"range"`
	// Index comes from a Head. A replica that has not applied it declines.
	Index   uint64         `json:"index"`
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
}

// RangeCount asks any replica how many records a Scan without Through or Limit would give.
const RangeCount Route[Scan, uint64] = "/range/count"

// ServeScan answers scans on mux. The handler's batches need only outlive each
// call of emit.
func ServeScan(mux *http.ServeMux, handle func(ctx context.Context, scan Scan, emit func(batch.Stamped) error) error) {
	mux.HandleFunc("POST "+scanPath, func(w http.ResponseWriter, r *http.Request) {
		var scan Scan
		out := wire.Gatherer{To: func(f wire.Frame) error {
			_, err := f.WriteTo(w)
			return err
		}}
		err := json.NewDecoder(io.LimitReader(r.Body, maxCallBytes)).Decode(&scan)
		if err == nil {
			err = handle(r.Context(), scan, func(records batch.Stamped) error {
				return out.Send(records.Frame(stream.KindRecords))
			})
		}
		last := wire.NewFrame(stream.KindEnd)
		if err != nil {
			last = wire.NewFrame(kindFailure, encodeFailure(err))
		}
		_, _ = out.Send(last), out.Flush()
	})
}

// Scanner reads the answer to a Scan.
type Scanner struct {
	io.Closer
	addr   string
	frames *wire.Reader
}

// OpenScan starts a Scan on one node. The caller closes the Scanner.
func OpenScan(ctx context.Context, transport http.RoundTripper, addr string, scan Scan) (*Scanner, error) {
	body, err := Post(ctx, transport, addr, scanPath, scan)
	if err != nil {
		return nil, err
	}
	return &Scanner{Closer: body, addr: addr, frames: wire.NewReader(body, batch.MaxFrameBytes)}, nil
}

// Next returns the next batch, or an empty one once the node says that the scan
// is complete. A stream that merely stops is an error.
func (s *Scanner) Next() (batch.Stamped, error) {
	kind, body, err := s.frames.Next()
	switch {
	case err != nil:
		return batch.Stamped{}, unreachable(s.addr, err)
	case kind == stream.KindRecords:
		return batch.ParseStamped(body)
	case kind == stream.KindEnd:
		return batch.Stamped{}, nil
	}
	return batch.Stamped{}, decodeFailure(body)
}
