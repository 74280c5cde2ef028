package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/whitewater-go/whitewater/internal/workload"
)

const (
	consumedBytes = 1024
	ackedMeasure  = "consume and acknowledge 1 KiB, records/s"
)

// compareConsumers measures one durable consumer on each side, and then what only Whitewater has.
func compareConsumers(ctx context.Context, o options, ours whitewater, scratch string) error {
	var side, alone report
	spec := workload.Spec{Feed: "bench.load", Size: consumedBytes, Duration: o.duration}
	for round := 1; round <= o.rounds; round++ {
		log.Printf("round %d of %d", round, o.rounds)
		for _, s := range []system{ours, jetStream{synced: true}, jetStream{}} {
			err := with(ctx, s, scratch, func(c cluster, _ string) (err error) {
				var rate float64
				switch c := c.(type) {
				case riverbed:
					if err = c.measureMembers(ctx, spec, func(measure string, figure float64) { alone.add(s.name(), measure, figure) }); err == nil {
						rate, err = c.consume(ctx, spec)
					}
				case *natsCluster:
					rate, err = c.consume(ctx, spec)
				}
				log.Printf("  %s: %.0f/s", s.name(), rate)
				side.add(s.name(), ackedMeasure, rate)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", s.name(), err)
			}
		}
	}
	return errors.Join(side.print(os.Stdout), alone.print(os.Stdout))
}

// consume gives the better rate of a durable pull consumer's two ways to acknowledge:
// each message, or cumulatively as a Reader does.
func (c *natsCluster) consume(ctx context.Context, spec workload.Spec) (best float64, err error) {
	created, err := c.create(ctx, "load")
	if err != nil {
		return 0, err
	}
	written, err := c.publish(ctx, created, publishModes[0], spec)
	if err != nil {
		return 0, err
	}
	js, err := c.connect(created.leader)
	if err != nil {
		return 0, err
	}
	for policy, every := range map[jetstream.AckPolicy]int64{jetstream.AckExplicitPolicy: 1, jetstream.AckAllPolicy: 1024} {
		consumer, err := js.CreateConsumer(ctx, created.name, jetstream.ConsumerConfig{Durable: policy.String(), AckPolicy: policy, MaxAckPending: -1, AckWait: time.Hour})
		if err != nil {
			return 0, err
		}
		rate, err := pull(ctx, consumer, written.Records, every)
		if err != nil {
			return 0, err
		}
		best = max(best, rate)
	}
	return best, nil
}

// pull stops its clock when the last acknowledgement has been confirmed.
func pull(ctx context.Context, consumer jetstream.Consumer, records, ackEvery int64) (float64, error) {
	meter := workload.Start()
	messages, err := consumer.Messages(jetstream.PullMaxMessages(8192), jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return 0, err
	}
	defer messages.Stop()
	for n := int64(1); n <= records && err == nil; n++ {
		var message jetstream.Msg
		switch message, err = messages.Next(); {
		case err != nil:
		case n == records:
			err = message.DoubleAck(ctx)
		case n%ackEvery == 0:
			err = message.Ack()
		}
	}
	return meter.Finish(records, 0).RecordsPerSec, err
}
