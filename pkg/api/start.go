package api

import (
	"cmp"
	"encoding/json"
	"time"
)

// StartKind says how a Start names its place.
type StartKind string

// The kinds of Start.
const (
	StartBeginning StartKind = "beginning"
	StartNow       StartKind = "now"
	StartCursor    StartKind = "cursor"
	StartTimestamp StartKind = "timestamp"
)

// Start is where a Reader or a Subscription begins, or is moved to. The zero
// Start is the beginning.
type Start struct {
	Kind StartKind
	// Cursor is exclusive.
	Cursor Cursor
	// Time is inclusive. It is an event time for a Reader, and an ingest time for a Subscription.
	Time Nanos
}

// AtBeginning starts with the earliest record that is kept.
func AtBeginning() Start { return Start{Kind: StartBeginning} }

// AtNow starts after the newest record.
func AtNow() Start { return Start{Kind: StartNow} }

// AfterCursor starts with the record that follows a Cursor.
func AfterCursor(cursor Cursor) Start { return Start{Kind: StartCursor, Cursor: cursor} }

// AtTime starts with the first record of that time or a later one.
func AtTime(t time.Time) Start {
	// Sub stops at the ends of the range of Nanos, where NanosOf would go round to another time.
	return Start{Kind: StartTimestamp, Time: Nanos(t.Sub(time.Unix(0, 0)))}
}

// maxCursorBytes is the protocol's limit.
const maxCursorBytes = 256

// Validate refuses a Start that names no place.
func (s Start) Validate() error {
	switch s.Kind {
	case "", StartBeginning, StartNow, StartTimestamp:
		return nil
	case StartCursor:
		if s.Cursor != "" && len(s.Cursor) <= maxCursorBytes {
			return nil
		}
		return Errorf(InvalidCursor, "%.64q is not a Cursor", s.Cursor).
			WithRemedy("pass a Cursor exactly as an append or a read returned it")
	}
	return Errorf(InvalidRequest, "%.32q is not a position", s.Kind).
		WithRemedy("use beginning, now, cursor or timestamp")
}

// startJSON keeps a time, as a number, under "cursor" too.
type startJSON struct {
	Kind  StartKind       `json:"kind"`
	Value json.RawMessage `json:"cursor,omitempty"`
}

// MarshalJSON writes the protocol's form.
func (s Start) MarshalJSON() (data []byte, err error) {
	form := startJSON{Kind: cmp.Or(s.Kind, StartBeginning)}
	switch s.Kind {
	case StartCursor:
		form.Value, _ = json.Marshal(s.Cursor) // a string always encodes
	case StartTimestamp:
		form.Value, _ = json.Marshal(int64(s.Time))
	}
	return json.Marshal(form)
}

// UnmarshalJSON reads the protocol's form.
func (s *Start) UnmarshalJSON(data []byte) error {
	var form startJSON
	if err := json.Unmarshal(data, &form); err != nil {
		return err
	}
	*s = Start{Kind: form.Kind}
	switch {
	case s.Kind != StartCursor && s.Kind != StartTimestamp:
		return nil
	case form.Value == nil:
		return Errorf(InvalidRequest, "a start of kind %s has no value", s.Kind).
			WithRemedy("put it in the field cursor")
	case s.Kind == StartCursor:
		return json.Unmarshal(form.Value, &s.Cursor)
	}
	return json.Unmarshal(form.Value, &s.Time)
}
