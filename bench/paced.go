package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// lateP99 leaves out the time in which new processes first touch their memory.
const lateP99 measure = "p99 ms in the second half"

// paced writes at half of this round's top rate.
func paced(ctx context.Context, l trialEnv) error {
	top, err := l.value(ctx, ourBest)
	if err != nil {
		return err
	}
	return together.with(ctx, l, func(ctx context.Context, r riverbed) error { return onSchedule(ctx, r, top/2) })
}

// onSchedule times each record from when it was due, not from when it was sent, so a
// stall counts against every record that it holds up. The Producer numbers its records,
// and number 0 only shows that the reader is live.
func onSchedule(ctx context.Context, r riverbed, perSecond float64) error {
	records := uint64(perSecond*r.duration.Seconds()) + 1
	due := func(number uint64) time.Duration {
		return time.Duration(float64(number) / perSecond * float64(time.Second))
	}
	p, err := r.client.NewProducer(ctx, client.ProducerConfig{Feed: loadFeed})
	if err != nil {
		return err
	}
	defer p.Close()
	source := workload.NewSource(large)
	live := make(chan *workload.Meter, 1)
	both, running := errgroup.WithContext(ctx)
	send := func() error {
		var m client.Message
		m.Key, m.Payload = source.Next()
		_, err := p.Send(running, m)
		return err
	}
	both.Go(func() error {
		var meter *workload.Meter
		var delivered uint64
		late := workload.Start()
		for record, err := range r.client.Records(running, api.StreamRead{Feed: loadFeed, Follow: true}) {
			if err != nil {
				return err
			}
			if meter == nil {
				meter = workload.Start()
				live <- meter
				continue
			}
			delay := meter.Elapsed() - due(record.Sequence)
			meter.Observe(delay)
			if record.Sequence > records/2 {
				late.Observe(delay)
			}
			delivered++
			if delivered == records {
				r.note(readRate, float64(records)/meter.Elapsed().Seconds())
				r.noteLatency(meter.Finish(0, 0))
				r.note(lateP99, late.Finish(0, 0).P99Millis)
				return nil
			}
		}
		return errors.New("the live read ended early")
	})
	both.Go(func() error {
		if err := send(); err != nil {
			return err
		}
		select {
		case meter := <-live:
			for number := uint64(1); number <= records; number++ {
				time.Sleep(due(number) - meter.Elapsed())
				if err := send(); err != nil {
					return err
				}
			}
			_, err := p.Flush(running)
			return err
		case <-running.Done():
			return running.Err()
		}
	})
	return both.Wait()
}
