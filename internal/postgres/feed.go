package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// The metadata of every record.
const (
	causeEntry    = "postgres.change"
	positionEntry = "postgres.lsn"
)

// feed writes and reads the Feed of one table.
type feed struct {
	Name     string
	ID       uuid.UUID
	client   *client.Client
	producer *client.Producer
	// next is the first offset that has not been taken.
	next   int64
	recall recall
}

// output is a row or a tombstone to write.
type output struct {
	key, payload []byte
	tombstone    bool
}

// origin is what made a record, and the commit or the snapshot that it is of.
type origin struct {
	cause    string
	position pglogrepl.LSN
	time     time.Time
}

// record is one that the Feed has.
type record api.Record

func (r record) isTombstone() bool {
	return extract.IsTombstone(r.Metadata)
}

// isFrom reports whether a source wrote it, with that offset or a later one.
func (r record) isFrom(offset int64) bool {
	return r.Metadata[positionEntry] != nil && int64(r.Sequence) >= offset
}

func ensureFeed(ctx context.Context, c *client.Client, name string) (*feed, error) {
	found, err := c.DescribeFeed(ctx, name)
	if errors.Is(err, api.NotFound) {
		found, err = c.CreateFeed(ctx, api.CreateFeed{Name: name, IfNotExists: true})
	}
	return &feed{Name: name, ID: found.ID, client: c}, err
}

func (f *feed) open(ctx context.Context, producer string) (err error) {
	f.producer, err = f.client.NewProducer(ctx, client.ProducerConfig{Feed: f.Name, Name: producer})
	return f.failed(err)
}

func (f *feed) take(offsets int64) (first int64) {
	f.next += offsets
	return f.next - offsets
}

// maxRecordBytes is lower in tests.
var maxRecordBytes = api.MaxRecordBytes

var errTooLarge = fmt.Errorf("is over the limit of %d MiB for a record", api.MaxRecordBytes>>20)

func (f *feed) send(ctx context.Context, out output, from origin, offset int64) error {
	metadata := map[string][]byte{causeEntry: []byte(from.cause), positionEntry: []byte(from.position.String())}
	if out.tombstone {
		metadata[api.Tombstone] = []byte("true")
	}
	content := api.Content{Key: out.key, Payload: out.payload, Metadata: metadata, EventTime: new(api.Nanos)}
	if batch.FrameBytes(content) > maxRecordBytes {
		return fmt.Errorf("the row with the key %.200q %w", out.key, errTooLarge)
	}
	f.recall.note(out)
	_, err := f.producer.Send(ctx, client.Message{
		Key: out.key, Payload: out.payload, Metadata: metadata, EventTime: from.time, Offset: offset,
	})
	return f.failed(err)
}

func (f *feed) flush(ctx context.Context) error {
	_, err := f.producer.Flush(ctx)
	return f.failed(err)
}

func (f *feed) failed(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, api.NotFound):
		return f.errGone()
	}
	return fmt.Errorf("writing to %s: %w", f.Name, err)
}

func (f *feed) errGone() error {
	return fmt.Errorf("the Feed %s was dropped or renamed; run the source again to fill a new one", f.Name)
}

// each visits all records, those that are still on their way included.
func (f *feed) each(ctx context.Context, visit func(record) error) error {
	return f.eachAfter(ctx, "", visit)
}

func (f *feed) eachAfter(ctx context.Context, after api.Cursor, visit func(record) error) error {
	if err := f.flush(ctx); err != nil {
		return err
	}
	for r, err := range f.client.Records(ctx, api.StreamRead{Feed: f.Name, After: after}) {
		if errors.Is(err, api.CursorExpired) {
			return fmt.Errorf("records of %s expired before they were read: %w", f.Name, errStartOver)
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", f.Name, err)
		}
		if err := visit(record(r)); err != nil {
			return err
		}
	}
	return nil
}

// hasExpired reports whether the Feed has lost any record to its History Policy.
func (f *feed) hasExpired(ctx context.Context) (bool, error) {
	beforeAll := order.EndOf(1).Cursor(f.ID)
	_, err := f.client.Fetch(ctx, api.Fetch{Feed: f.Name, After: beforeAll, Limit: 1})
	switch {
	case errors.Is(err, api.CursorExpired):
		return true, nil
	case errors.Is(err, api.InvalidCursor): // it lies beyond the end of a Feed that has never had a record
		return false, nil
	}
	return false, err
}
