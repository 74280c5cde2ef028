package consume

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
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
	at, err := s.locate(ctx, request.Feed, request.After)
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
		if more, err := s.await(ctx, &at); err != nil {
			return err
		} else if !more {
			return admit.ErrStopping
		}
	}
}

func (s Service) relay(ctx context.Context, at place, sink Sink) (err error) {
	out := wire.Gatherer{To: sink.Send}
	defer func() { err = cmp.Or(out.Flush(), err) }()
	buffers := s.Budget.Lease()
	defer buffers.Release()
	if err := buffers.Await(ctx, 4*readBytes); err != nil {
		return err
	}
	relayed := 0
	for records, err := range s.Router.Read(ctx, at.horizon, feeds.Query{After: at.after}) {
		// A reader with a backlog is read ahead for, in every range. One that keeps up never gets this far,
		// and one that is refused goes on from its Cursor.
		before := relayed
		if relayed += len(records.Bytes()); err == nil && before < 4*readBytes && relayed >= 4*readBytes {
			err = buffers.TakeSpare(max(at.horizon.ReadAheadBytes()-3*readBytes, 0))
		}
		if err == nil {
			s.Demand.ReadFeed(at.feed.ID, records.Len(), len(records.Bytes()))
			err = out.Send(records.Frame(stream.KindRecords))
		}
		if err != nil {
			return err
		}
		if s.Stopping.Err() != nil {
			return admit.ErrStopping
		}
	}
	return nil
}
