package client

import (
	"cmp"
	"context"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Load returns all of the Feed's present records. It leaves no state behind. For a
// Feed that may not fit in memory, range over Records.
func (f Feed[K, V]) Load(ctx context.Context) (records []Record[K, V], err error) {
	for record, err := range f.Records(ctx, "") {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// DecodeAll is Decode for a page of a Reader or a Lease. It stops at the first *DecodeError.
func (f Feed[K, V]) DecodeAll(raw []api.Record) (records []Record[K, V], err error) {
	records = make([]Record[K, V], len(raw))
	for i := range raw {
		records[i], err = f.Decode(raw[i])
		if err != nil {
			return records[:i], err
		}
	}
	return records, nil
}

// NewConsumer is Client.NewConsumer for this Feed, on which it creates the Reader or
// Subscription if there is none. A record that cannot be decoded fails like any other.
func (f Feed[K, V]) NewConsumer(
	ctx context.Context, cfg ConsumerConfig, handle Handler[Record[K, V]],
) (*Consumer, error) {
	cfg.Feed = cmp.Or(cfg.Feed, f.name)
	return f.client.NewConsumer(ctx, cfg, decoding(f.Decode, handle))
}

// Subscribe is Client.Subscribe for this Feed, in the same way.
func (f Feed[K, V]) Subscribe(ctx context.Context, cfg ConsumerConfig, handle Handler[[]Record[K, V]]) error {
	cfg.Feed = cmp.Or(cfg.Feed, f.name)
	return f.client.Subscribe(ctx, cfg, decoding(f.DecodeAll, handle))
}

func decoding[Raw, Typed any](decode func(Raw) (Typed, error), handle Handler[Typed]) Handler[Raw] {
	return func(ctx context.Context, raw Raw) error {
		typed, err := decode(raw)
		if err != nil {
			return err
		}
		return handle(ctx, typed)
	}
}
