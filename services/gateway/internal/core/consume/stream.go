package consume

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

// Sink is where a streamed read goes. A slow one slows the read.
type Sink interface {
	Send(wire.Frame) error
	Flush() error
}

// Stream sends a Feed's batches on as storage gave them, without decoding any.
func (s Service) Stream(ctx context.Context, request api.StreamRead, sink Sink) error {
	at, err := s.locate(ctx, request.Feed, request.After, 0)
	if err != nil {
		return err
	}
	source, _ := json.Marshal(at.feed.Source()) // plain data always encodes
	if err := sink.Send(wire.NewFrame(stream.KindSource, source)); err != nil {
		return err
	}
	for {
		if err := s.relay(ctx, at, sink); err != nil {
			return err
		}
		if sealed := at.horizon.Ended(); sealed || !request.Follow {
			return sink.Send(stream.EndFrame(sealed))
		}
		if err := sink.Flush(); err != nil {
			return err
		}
		more, err := s.awaitMore(ctx, &at)
		if err != nil {
			return err
		}
		if !more {
			return admit.ErrStopping
		}
	}
}

// relay sends all that lies within the Horizon.
func (s Service) relay(ctx context.Context, at readPoint, sink Sink) (err error) {
	buffer := memory.From(ctx).Part()
	defer buffer.Release()
	if err := buffer.Take(ctx, encodeBytes); err != nil {
		return err
	}
	out := wire.Gatherer{To: sink.Send}
	defer func() { err = cmp.Or(out.Flush(), err) }()
	for records, err := range s.Router.Read(ctx, at.horizon, feeds.Query{After: at.after}) {
		if err != nil {
			return err
		}
		if err := s.pace(ctx, at.feed.ID, len(records.Bytes()), &out, sink); err != nil {
			return err
		}
		s.Demand.ReadFeed(at.feed.ID, records.Len(), len(records.Bytes()))
		if err := out.Send(records.Frame(stream.KindRecords)); err != nil {
			return err
		}
		if s.Stopping.Err() != nil {
			return admit.ErrStopping
		}
	}
	return nil
}
