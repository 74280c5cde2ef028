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
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Outlet is one of the Feeds that a Pipe writes.
type Outlet int

// The Outlets.
const (
	Output Outlet = iota
	Quarantine
	Rejects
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
	// To has the Feed of each Outlet, so that an Entry's records go where it meant, whatever the definition is by then.
	To [Outlets]uuid.UUID `json:"to,omitzero"`
	// Written has the offset of each Outlet's next record.
	Written [Outlets]order.Offset `json:"written"`
	// StoreSequence is that of a window's store, if nothing else writes to it.
	StoreSequence uint64         `json:"store_sequence,omitempty"`
	Time          Time           `json:"time,omitzero"`
	Counts        api.PipeCounts `json:"counts"`
	Retry         Retry          `json:"retry,omitzero"`
	Following     Following      `json:"following,omitzero"`
}

// Following is how far a Pipe has followed the store that is its source.
type Following struct {
	Phase Phase `json:"phase"`
	// Cursor is its place in the changelog, and Sequence the store's as of about there.
	Cursor   api.Cursor `json:"cursor"`
	Sequence uint64     `json:"sequence"`
	// Readings counts the times that it has begun to read all the rows, and Definition is a hash of the last one's.
	Readings   uint64 `json:"readings"`
	Definition uint64 `json:"definition"`
}

// Phase is how a Pipe stands to the store that is its source.
type Phase uint8

// The Phases, in the order in which they come.
const (
	// Lost has no place in the changelog, Reading is in its snapshot, and Current is past that.
	Lost Phase = iota
	Reading
	Current
)

// Retry is how far a Pipe has sent its rejects through again.
type Retry struct {
	// Begun and Done number the last RETRY PIPE that was begun, and the last that was finished.
	Begun uint64 `json:"begun"`
	Done  uint64 `json:"done"`
	// After is the last record of the rejects Feed that has been dealt with.
	After Place `json:"after"`
	// Through is the stamp at which the retry that was begun ends, and Left counts the rejects that it has yet to meet.
	Through order.Stamp `json:"through"`
	Left    uint64      `json:"left"`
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

// Time comes from the source's stamps, and never falls. Only format 1 set Heard and Newest, which totals go on from.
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
	Rows    []Row                `json:"-"`
}

// Part is the stage whose state a Change belongs to.
type Part uint8

// The Parts.
const (
	// Panes is the state of a window in format 1: a pane.Row's key, and then uvarint revision | its payload.
	Panes Part = iota + 1
	Totals
	Seen
	Joined
	Uncounted
	Mirrored
)

// Change is a piece of a stage's state. Only that stage reads it.
type Change struct {
	Part       Part
	Key, Value []byte
}

// Row is a write to the Pipe's store.
type Row struct {
	Key, Payload []byte
	Delete       bool
	Named        []Named
}

// Named is a Row's tuple under one of the store's named keys.
type Named struct {
	Name  string
	Tuple scalar.Tuple
}

// HasEffects reports whether the Entry changes anything but its Checkpoint.
func (e Entry) HasEffects() bool { return len(e.Changes)+len(e.Rows) > 0 || e.HasRecords() }

// HasRecords reports whether the Entry writes to any Feed.
func (e Entry) HasRecords() bool {
	return slices.ContainsFunc(e.Outputs[:], func(records batch.Batch) bool { return records.Len() > 0 })
}

const format = 2

// Encode gives the payload of the journal's record:
//
//	u8 format | blob JSON | Outlets × blob batch
//	| uvarint n | n × (u8 part | blob key | blob value)
//	| uvarint n | n × (blob key | blob payload | u8 delete | uvarint m | m × (blob name | blob tuple))
func (e Entry) Encode() []byte {
	head, _ := json.Marshal(e) // plain data always encodes
	size := 64 + len(head) + 80*len(e.Changes) + 120*len(e.Rows)
	for _, records := range e.Outputs {
		size += len(records.Bytes())
	}
	out := make(wire.Encoder, 0, size).U8(format).Blob(head)
	for _, records := range e.Outputs {
		out = out.Blob(records.Bytes())
	}
	out = out.Count(len(e.Changes))
	for _, c := range e.Changes {
		out = out.U8(uint8(c.Part)).Blob(c.Key).Blob(c.Value)
	}
	out = out.Count(len(e.Rows))
	for _, row := range e.Rows {
		out = out.Blob(row.Key).Blob(row.Payload).Bool(row.Delete).Count(len(row.Named))
		for _, named := range row.Named {
			out = out.Blob([]byte(named.Name)).Blob(named.Tuple)
		}
	}
	return out
}

// Decode reads what Encode wrote, in this format or the one before. The Entry keeps the bytes.
func Decode(data []byte) (e Entry, err error) {
	d := wire.Decode(data)
	switch found := d.U8(); found {
	case format:
		err = e.decodeRecords(&d, Outlets)
		e.decodeState(&d)
	case 1:
		err = e.decodeFormat1(&d)
	default:
		return e, fmt.Errorf(
			"an entry has format %d, and this build reads format %d; run the release that wrote it", found, format)
	}
	return e, errors.Join(err, d.Finish())
}

// decodeRecords takes the JSON, and the batches of so many Outlets.
func (e *Entry) decodeRecords(d *wire.Decoder, outlets Outlet) error {
	err := json.Unmarshal(d.Blob(), e)
	for outlet := range outlets {
		if records := d.Blob(); len(records) > 0 && err == nil {
			e.Outputs[outlet], err = batch.ParseChecked(records)
		}
	}
	return err
}

func (e *Entry) decodeState(d *wire.Decoder) {
	for range d.Count(3) {
		e.Changes = append(e.Changes, Change{Part: Part(d.U8()), Key: d.Blob(), Value: d.Blob()})
	}
	for range d.Count(4) {
		row := Row{Key: d.Blob(), Payload: d.Blob(), Delete: d.U8() != 0}
		for range d.Count(2) {
			row.Named = append(row.Named, Named{Name: string(d.Blob()), Tuple: d.Blob()})
		}
		e.Rows = append(e.Rows, row)
	}
}
