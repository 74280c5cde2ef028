package importer

import (
	"context"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// bufferBytes of records may be on their way.
const bufferBytes = 8 << 20

// Feed is a Target. An import is a named Producer of it, and a row's number is its offset.
type Feed struct {
	Client *client.Client
	Name   string
	// Schema, if it is known, lets a row that breaks it be found before any is written.
	Schema *api.Schema
	// RetryFor is the Producer's.
	RetryFor time.Duration
	// Adding, if it is set, is called before a new import writes to a Feed that has records.
	Adding func()

	checker schema.Checker
	key     []byte
}

func (*Feed) accept(Options) (*api.RowSchema, error) { return nil, nil }

// identity is empty, since each Feed has its own names for Producers.
func (*Feed) identity() string { return "" }

func (f *Feed) mayRefuse() bool {
	enforced := func(side *api.Declaration) bool { return side != nil && side.Enforced }
	return f.Schema != nil && (enforced(f.Schema.Key) || enforced(f.Schema.Value))
}

func (f *Feed) keyOf(im *Import, r *Record) []byte {
	if len(r.Key) > 0 {
		return r.Key
	}
	f.key = tabular.AppendRowKey(f.key[:0], im.digest, r.Number)
	return f.key
}

func (f *Feed) check(im *Import, r *Record) error {
	content := api.Content{Key: f.keyOf(im, r), Payload: r.Payload, Metadata: r.Metadata, EventTime: new(api.Nanos)}
	if err := batch.Check(content); err != nil || f.Schema == nil {
		return err
	}
	return f.checker.Record(*f.Schema, content)
}

func (f *Feed) write(ctx context.Context, im *Import) (written, refused int64, _ error) {
	producer, err := f.Client.NewProducer(ctx, client.ProducerConfig{
		Feed: f.Name, Name: "import-" + im.id, BufferBytes: bufferBytes, RetryFor: f.RetryFor,
	})
	if err != nil {
		return 0, 0, err
	}
	defer producer.Close()
	if producer.ResumeAfter() >= im.Rows {
		return 0, 0, nil
	}
	if producer.LastSentOffset() < 0 && f.Adding != nil && f.hasRecords(ctx) {
		f.Adding()
	}
	// An earlier run may have written up to a buffer more than the Feed can vouch for. The Feed drops those, and only
	// their results tell that nothing was written.
	var sent, dropped int64
	inDoubt := bufferBytes
	countDropped := func(result client.Result, _ error) {
		if result.Deduplicated {
			dropped++
		}
	}
	err = im.Each(ctx, producer.ResumeAfter()+1, func(r *Record) error {
		message := client.Message{
			Key: f.keyOf(im, r), Payload: r.Payload, Metadata: r.Metadata, EventTime: r.Time, Offset: r.Number,
		}
		if inDoubt > 0 {
			message.OnDone = countDropped
			inDoubt -= len(message.Key) + len(message.Payload)
		}
		sent++
		_, err := producer.Send(ctx, message)
		return err
	})
	if err == nil {
		_, err = producer.Flush(ctx)
	}
	if err != nil {
		return 0, 0, err
	}
	return sent - dropped, 0, nil
}

// hasRecords is false too if the key may only write.
func (f *Feed) hasRecords(ctx context.Context) bool {
	page, err := f.Client.Fetch(ctx, api.Fetch{Feed: f.Name, Limit: 1})
	return err == nil && len(page.Records) > 0
}
