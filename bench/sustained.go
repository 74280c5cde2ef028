package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/bits"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	firstTenth measure = "written/s in the first tenth"
	lastTenth  measure = "written/s in the last tenth"
	readBack   measure = "% read back"
	// retainedBytes bounds each copy, so the write needs about 8 GiB of disk however long it lasts.
	retainedBytes = 2 << 30
)

// sustained writes as fast as it can, while a reader goes through all that is kept, again and again.
func sustained(ctx context.Context, r riverbed) error {
	retain := fmt.Sprint("SET HISTORY POLICY ON FEED ", loadFeed, " MAX RETAINED BYTES ", retainedBytes)
	if _, err := r.client.Execute(ctx, retain); err != nil {
		return err
	}
	var rates []float64
	var acked int64
	var reader replayer
	heap, err := r.heapDuring(ctx, func(ctx context.Context) error {
		both, ctx := errgroup.WithContext(ctx)
		writing, written := context.WithCancel(ctx)
		both.Go(func() (err error) {
			defer written()
			rates, acked, err = r.writeInTenths(ctx)
			return err
		})
		both.Go(func() error { return reader.replayWhile(ctx, writing, r.client) })
		return both.Wait()
	})
	if err != nil {
		return err
	}
	r.note(firstTenth, rates[0])
	r.note(lastTenth, rates[len(rates)-1])
	r.note(peakHeap, heap)
	r.note(readRate, reader.perSecond)
	r.note(readBack, 100*float64(reader.distinct())/float64(acked))
	return nil
}

// writeInTenths gives the rate of acknowledgements in each tenth of the run.
func (r riverbed) writeInTenths(ctx context.Context) (rates []float64, acked int64, err error) {
	p, err := r.client.NewProducer(ctx, client.ProducerConfig{Feed: loadFeed})
	if err != nil {
		return nil, 0, err
	}
	defer p.Close()
	source := workload.NewSource(large)
	for tenth := range 10 {
		before := p.LastAcknowledgedOffset()
		meter := workload.Start()
		for meter.Elapsed() < r.sustain/10 {
			var m client.Message
			m.Key, m.Payload = source.Next()
			if _, err := p.Send(ctx, m); err != nil {
				return nil, 0, err
			}
		}
		rates = append(rates, meter.Finish(p.LastAcknowledgedOffset()-before, 0).RecordsPerSec)
		log.Printf("    tenth %d: %.0f/s", tenth+1, rates[tenth])
	}
	last, err := p.Flush(ctx)
	return rates, last + 1, err
}

// replayer keeps a bit for each of one Producer's records, to say which it has read.
type replayer struct {
	seen      []uint64
	read      int64
	perSecond float64
}

// replayWhile ends with a pass that begins after the writing has.
func (r *replayer) replayWhile(ctx, writing context.Context, c *client.Client) error {
	began := time.Now()
	for writing.Err() == nil {
		if err := r.replay(ctx, c); err != nil {
			return err
		}
	}
	r.perSecond = float64(r.read) / time.Since(began).Seconds()
	return r.replay(ctx, c)
}

// replay reads from the oldest record to the present end. If expiry overtakes it, it starts over.
func (r *replayer) replay(ctx context.Context, c *client.Client) error {
	for {
		if err := r.pass(ctx, c); !errors.Is(err, api.CursorExpired) {
			return err
		}
	}
}

func (r *replayer) pass(ctx context.Context, c *client.Client) error {
	for record, err := range c.Records(ctx, api.StreamRead{Feed: loadFeed}) {
		if err != nil {
			return err
		}
		for record.Sequence/64 >= uint64(len(r.seen)) {
			r.seen = append(r.seen, 0)
		}
		r.seen[record.Sequence/64] |= 1 << (record.Sequence % 64)
		r.read++
	}
	return nil
}

func (r *replayer) distinct() (count int) {
	for _, word := range r.seen {
		count += bits.OnesCount64(word)
	}
	return count
}
