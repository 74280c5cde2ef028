package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Outlet is one of the Feeds that a Pipe writes.
type Outlet int

// The Outlets.
const (
	Output Outlet = iota
	Quarantine
	Outlets
)

// Checkpoint is how a Pipe stands once an Entry has been carried out.
type Checkpoint struct {
	// Number counts Entries from 1, and is the offset of the Entry in the journal.
	Number order.Offset `json:"number"`
	// Take numbers the last Take that was begun. Left counts its unused records, which lie after Reached.
	Take    uint64 `json:"take"`
	Left    int    `json:"left,omitempty"`
	Reached Place  `json:"reached,omitzero"`
	// Written counts the records of each Outlet, which makes it the offset of the next.
	Written [Outlets]order.Offset `json:"written"`
	// StoreSequence is that of a window's store, if nothing else writes to it.
	StoreSequence uint64         `json:"store_sequence,omitempty"`
	Time          Time           `json:"time,omitzero"`
	Counts        api.PipeCounts `json:"counts"`
}

// Place is where a record lies, among all of a Pipe's source Feeds.
type Place struct {
	Feed uuid.UUID `json:"feed"`
	order.Position
}

// Compare gives the order in which a Pipe takes the records of several Feeds.
func (p Place) Compare(q Place) int {
	return cmp.Or(p.Position.Compare(q.Position), slices.Compare(p.Feed[:], q.Feed[:]))
}

// Time is all that a window knows of time. It comes from the source's stamps, and never falls.
type Time struct {
	// Clock is the ingest time up to which the source has been consumed, and Heard that of its last record.
	Clock order.Stamp `json:"clock"`
	Heard order.Stamp `json:"heard"`
	// Newest is the latest believable event time.
	Newest    int64 `json:"newest"`
	Watermark int64 `json:"watermark"`
}

// Entry is one step of a Pipe.
type Entry struct {
	Checkpoint
	// Inputs counts the records that it used up.
	Inputs int `json:"inputs,omitempty"`
	// Trace is the span that decided it.
	Trace api.Traceparent `json:"trace,omitempty"`
	// Closing says that windows are due for which it had no room.
	Closing bool                 `json:"closing,omitempty"`
	Outputs [Outlets]batch.Batch `json:"-"`
	Changes []Change             `json:"-"`
}

// Change is the new state of one of a window's rows. One with no Count is gone.
type Change struct {
	pane.Row
	// Revision counts the times that it has been emitted.
	Revision uint64
	Effect   Effect
}

// Effect is what a Change does to the window's store.
type Effect uint8

// The Effects. A row that has been emitted leaves the store, though grace may keep it in the journal.
const (
	None Effect = iota
	Put
	Delete
)

const format = 1

// Encode gives the payload of the journal's record:
//
//	u8 format | blob JSON | Outlets × blob batch
//	| uvarint n | n × (blob key | blob payload | uvarint revision | u8 effect)
func (e Entry) Encode() []byte {
	head, _ := json.Marshal(e) // plain data always encodes
	size := 64 + len(head) + 80*len(e.Changes) + len(e.Outputs[Output].Bytes()) + len(e.Outputs[Quarantine].Bytes())
	out := make(wire.Encoder, 0, size).U8(format).Blob(head)
	for _, records := range e.Outputs {
		out = out.Blob(records.Bytes())
	}
	out = out.Count(len(e.Changes))
	for _, c := range e.Changes {
		out = out.Blob(c.Key()).Blob(c.Payload()).Uvarint(c.Revision).U8(uint8(c.Effect))
	}
	return out
}

// Decode reads what Encode wrote. The Outputs keep the bytes.
func Decode(data []byte) (e Entry, err error) {
	d := wire.Decode(data)
	if found := d.U8(); found != format {
		return e, fmt.Errorf(
			"an entry has format %d, and this build reads format %d; run the release that wrote it", found, format)
	}
	err = json.Unmarshal(d.Blob(), &e)
	for outlet := range Outlets {
		if records := d.Blob(); len(records) > 0 && err == nil {
			e.Outputs[outlet], err = batch.ParseChecked(records)
		}
	}
	for range d.Count(4) {
		row, _ := pane.ParseRow(d.Blob(), d.Blob()) // a row that is gone has no Count, which a reader would refuse
		e.Changes = append(e.Changes, Change{Row: row, Revision: d.Uvarint(), Effect: Effect(d.U8())})
	}
	return e, errors.Join(err, d.Finish())
}
