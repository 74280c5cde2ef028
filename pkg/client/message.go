package client

import (
	"context"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Message is a record for a Producer to send. Its bytes are copied, so they may
// be reused as soon as Send returns.
type Message struct {
	// Key decides order, and must not be empty.
	Key      []byte
	Payload  []byte
	Metadata map[string][]byte
	// EventTime defaults to the ingest time.
	EventTime time.Time
	// Offset is for a named Producer only. It must not be negative, and must rise
	// from one Message to the next; gaps are fine. Other Producers count from 0.
	Offset int64
	// OnDone, if set, is called once with the Message's result, unless Send failed.
	// Calls come in order, from one goroutine of the Producer's own, and the
	// Message keeps its room in the buffer until its call returns.
	OnDone func(Result, error)
}

var earliestTime, latestTime = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)

func nanosOf(what string, t time.Time) (api.Nanos, error) {
	if t.Before(earliestTime) || t.After(latestTime) {
		return 0, api.Errorf(api.InvalidRequest, "%s %v is out of range", what, t).
			WithRemedy("use a time between the years 1678 and 2262")
	}
	return api.NanosOf(t), nil
}

func (m *Message) content() (api.Content, error) {
	content := api.Content{Key: m.Key, Payload: m.Payload, Metadata: m.Metadata}
	if !m.EventTime.IsZero() {
		nanos, err := nanosOf("the event time", m.EventTime)
		if err != nil {
			return content, err
		}
		content.EventTime = new(nanos)
	}
	return content, batch.Check(content)
}

// Result describes a Message that is synced on two of three replicas. Of one that
// failed, only Offset is set.
type Result struct {
	Offset    int64
	MessageID uuid.UUID
	// Cursor is empty if Deduplicated.
	Cursor api.Cursor
	// Deduplicated says that an earlier attempt or an earlier run had written it.
	Deduplicated bool
}

// Pending is a Message that a Producer has accepted.
type Pending struct {
	// Offset is the Message's.
	Offset int64

	batch *producerBatch
	index int
}

// Wait blocks until the Message is acknowledged or has failed. If ctx ends first,
// the Message is still on its way.
func (p Pending) Wait(ctx context.Context) (Result, error) {
	if p.batch == nil {
		return Result{}, api.Errorf(api.InvalidRequest, "the Producer did not accept this Message").
			WithRemedy("check the error that Send returned")
	}
	select {
	case <-p.batch.done:
		return p.batch.result(p.index, p.Offset)
	default:
	}
	if inCallback() {
		return Result{Offset: p.Offset}, errBlockedCallback
	}
	select {
	case <-p.batch.done:
		return p.batch.result(p.index, p.Offset)
	case <-ctx.Done():
		return Result{Offset: p.Offset}, ctx.Err()
	}
}
