// Package history records what a Feed's writers and readers were told, and checks
// it against the promises in docs/reliability.md. The simulation and the fault
// suite share it.
//
// The package touches no clock, disk or socket: calls are ordered by a counter.
package history

import (
	"errors"
	"fmt"
	"sync"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ID names a record. A key's records must be sent in the order of their N, and
// one only after the last is acknowledged, unless a Producer sends both.
type ID struct {
	Key string
	N   int
}

func (id ID) String() string { return fmt.Sprintf("%s#%d", id.Key, id.N) }

// Seen is a record as a read showed it.
type Seen struct {
	ID     ID
	Cursor api.Cursor
}

// Outcome is what a writer was last told of a record.
type Outcome uint8

// A record is Unknown from when it is sent until its writer hears otherwise.
const (
	Unknown Outcome = iota
	Acknowledged
	Refused
)

// logicalTime counts the answers that writers have had.
type logicalTime uint64

type write struct {
	outcome Outcome
	// cursor is empty if the acknowledgement gave none.
	cursor api.Cursor
	at     logicalTime
}

type read struct {
	began   logicalTime
	after   api.Cursor
	records []Seen
	toEnd   bool
}

// History is safe for concurrent use. The zero History is empty.
type History struct {
	mu     sync.Mutex
	now    logicalTime
	writes map[ID]write
	reads  []read
}

// Send notes a record before it is first sent.
func (h *History) Send(id ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writes == nil {
		h.writes = map[ID]write{}
	}
	h.writes[id] = write{}
}

// Answer notes what came of a record, after all retries.
func (h *History) Answer(id ID, cursor api.Cursor, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.now++
	switch {
	case err == nil:
		h.writes[id] = write{outcome: Acknowledged, cursor: cursor, at: h.now}
	case errors.Is(err, api.Refused), errors.Is(err, api.TryAgain):
		h.writes[id] = write{outcome: Refused}
	}
}

// Read notes that a read begins. Call done with what it showed, and whether it
// said that there was nothing more.
func (h *History) Read(after api.Cursor) (done func(records []Seen, toEnd bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	began := h.now
	return func(records []Seen, toEnd bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.reads = append(h.reads, read{began, after, records, toEnd})
	}
}

// Tally counts the records of each Outcome.
type Tally [Refused + 1]int

// Tally sums up the writes so far.
func (h *History) Tally() (tally Tally) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.writes {
		tally[w.outcome]++
	}
	return tally
}

func (t Tally) String() string {
	return fmt.Sprintf("%d records acknowledged, %d refused, %d unknown", t[Acknowledged], t[Refused], t[Unknown])
}
