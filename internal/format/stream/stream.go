// Package stream defines the frames of the tuned path, which clients, gateways
// and storage nodes share: batches and their acknowledgements on the way in,
// stamped batches on the way out. docs/streams.md describes them for SDK authors.
//
// The package touches no clock, disk or socket.
package stream

import (
	"encoding/json"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// The kinds of frame.
const (
	KindSend      wire.Kind = 1 // a Send
	KindAck       wire.Kind = 2 // an Ack
	KindSource    wire.Kind = 3 // an api.Source in JSON; opens a read
	KindRecords   wire.Kind = 4 // a batch.Stamped
	KindEnd       wire.Kind = 5 // a read is complete; see EndFrame
	KindError     wire.Kind = 6 // an api.Error in JSON; nothing follows
	KindDatedSend wire.Kind = 7 // a Send with a Date
)

// EndFrame completes a read. If sealed, no record will ever follow.
func EndFrame(sealed bool) wire.Frame {
	if sealed {
		return wire.NewFrame(KindEnd, []byte{1})
	}
	return wire.NewFrame(KindEnd)
}

// Sealed reads the body of an EndFrame.
func Sealed(end []byte) bool { return len(end) > 0 && end[0] == 1 }

// ErrorFrame ends a stream with a reason.
func ErrorFrame(err error) wire.Frame {
	body, _ := api.AsError(err).MarshalJSON() // strings always encode
	return wire.NewFrame(KindError, body)
}

// Unexpected explains a frame that a reader did not ask for: the sender's own
// reason if it is an ErrorFrame.
func Unexpected(kind wire.Kind, body []byte) error {
	if reason := new(api.Error); kind == KindError && json.Unmarshal(body, reason) == nil {
		return reason
	}
	return fmt.Errorf("unexpected frame of kind %d", kind)
}
