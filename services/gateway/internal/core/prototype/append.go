package prototype

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Append writes one record, and creates its stream if need be.
func (s Service) Append(ctx context.Context, r api.StreamAppend) (_ api.StreamAppended, err error) {
	r.EventTime, err = eventTime(r)
	if err != nil {
		return api.StreamAppended{}, err
	}
	if err := batch.Check(r.Content); err != nil {
		return api.StreamAppended{}, err
	}
	if err := s.ensure(ctx, r.Stream); err != nil {
		return api.StreamAppended{}, err
	}
	result, err := s.Produce.AppendToFeed(ctx, api.FeedAppend{
		RequestID: cmp.Or(r.MessageID, uuid.New()), Feed: FeedName(r.Stream),
		WriterSessionID: r.ProducerID, Sequence: r.Sequence, Content: r.Content,
	})
	if errors.Is(err, api.SequenceReused) {
		return s.recogniseRetry(ctx, r, err)
	}
	return api.StreamAppended{
		Cursor: result.Cursor, MessageID: result.MessageID, Deduplicated: result.Deduplicated,
	}, err
}

func eventTime(r api.StreamAppend) (*api.Nanos, error) {
	const perMilli = int64(time.Millisecond)
	switch millis := r.TimestampMillis; {
	case millis == nil:
		return r.EventTime, nil
	case r.EventTime != nil:
		return nil, api.Errorf(api.InvalidRequest, "timestamp_ms cannot be combined with event_time_ns").
			WithRemedy("send one of the two")
	case *millis > math.MaxInt64/perMilli || *millis < math.MinInt64/perMilli:
		return nil, api.Errorf(api.InvalidRequest, "timestamp_ms %d does not fit in 64 bits of nanoseconds", *millis).
			WithRemedy("send milliseconds since 1970")
	default:
		return new(api.Nanos(*millis * perMilli)), nil
	}
}

// recogniseRetry answers a producer's last sequence, sent again. These routes have no
// request id, so it is a retry if the record has the same content. That record is
// sought among ever more of the latest, up to one full page.
func (s Service) recogniseRetry(ctx context.Context, r api.StreamAppend, conflict error) (api.StreamAppended, error) {
	unmetered := s.Consume
	unmetered.Quotas = nil // no record is given out, and a write must not fail on the rate of reads
	var lease *memory.Lease
	defer func() { lease.Release() }()
	for _, depth := range []int64{16, 1024, api.MaxPageRecords} {
		lease.Release()
		lease = memory.From(ctx).Part()
		page, err := unmetered.Fetch(ctx, api.Fetch{Feed: FeedName(r.Stream), Tail: true, Limit: depth}, lease)
		if err != nil {
			return api.StreamAppended{}, err
		}
		for record := range page.Records() {
			if record.ProducerID != r.ProducerID || record.Sequence != r.Sequence {
				continue
			}
			same := bytes.Equal(record.Key, r.Key) && bytes.Equal(record.Payload, r.Payload) &&
				maps.EqualFunc(record.Metadata, r.Metadata, bytes.Equal)
			if !same {
				return api.StreamAppended{}, conflict
			}
			return api.StreamAppended{Cursor: record.Cursor, MessageID: record.MessageID, Deduplicated: true}, nil
		}
	}
	return api.StreamAppended{}, conflict
}
