package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

// What Pipes do to a Subscription.
const (
	// OpAttach begins a Pipe's next session, unless the caller's lease has been superseded.
	OpAttach Op = "attach"
	// OpTake moves the frontiers past some records, and notes that they are the Pipe's.
	// Without a Take it only looks.
	OpTake Op = "take"
	// OpDetach forgets a dropped Pipe, and moves the frontiers back to the records that it took but did not write.
	OpDetach Op = "detach"
)

// Taker is a Pipe as its Subscription knows it.
type Taker struct {
	Pipe uuid.UUID `json:"pipe"`
	// Epoch is that of the Pipe's lease. Session rises with each OpAttach, and fences all that the Pipe writes.
	Epoch   uint64      `json:"epoch"`
	Session order.Epoch `json:"session"`
	// Take is the one that a call asks for, or in an answer, the last that was made.
	Take *Take `json:"take,omitempty"`
	// Unwritten is the number of the first Take that has yet to have its whole effect. Release 1 left it zero.
	Unwritten uint64 `json:"unwritten,omitempty"`
}

// Take is a batch of records that belongs to one Pipe. The Subscription keeps it until the
// next, so a worker that dies before it has journaled one leaves it to its successor.
type Take struct {
	Number uint64       `json:"number"`
	Spans  []RecordSpan `json:"stretches"`
	// Records is how many the worker expected.
	Records int `json:"records"`
	// Gap says that some had expired.
	Gap bool `json:"gap,omitempty"`
}

// RecordSpan is the records of some windows of a Feed, stamped after After and up to Through,
// that the Subscription Wanted when they were taken.
type RecordSpan struct {
	Feed    uuid.UUID          `json:"feed"`
	Windows order.WindowSet    `json:"windows"`
	After   order.Stamp        `json:"after"`
	Through order.Stamp        `json:"through"`
	Wanted  *frontier.Frontier `json:"wanted,omitempty"`
}

// Has reports whether a record of its Feed is one of a RecordSpan that has been taken.
func (s RecordSpan) Has(m frontier.RecordRef) bool {
	return m.Stamp > s.After && m.Stamp <= s.Through && s.Windows.Has(m.Window) && s.Wanted.Wants(m)
}
