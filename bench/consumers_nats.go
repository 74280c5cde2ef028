package main

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
)

// pullAcked gives the better rate of a durable pull consumer's two ways to acknowledge:
// each message, or cumulatively as a Reader does.
func pullAcked(ctx context.Context, c *natsCluster) error {
	created, err := c.create(ctx, "load")
	if err != nil {
		return err
	}
	written, err := c.publish(ctx, created, created.subject, publishModes[0], large)
	if err != nil {
		return err
	}
	js, err := c.connect(created.leader)
	if err != nil {
		return err
	}
	var best float64
	ackEvery := map[jetstream.AckPolicy]int64{jetstream.AckExplicitPolicy: 1, jetstream.AckAllPolicy: 1024}
	for policy, every := range ackEvery {
		consumer, err := js.CreateConsumer(ctx, created.name, jetstream.ConsumerConfig{
			Durable: policy.String(), AckPolicy: policy, MaxAckPending: -1, AckWait: time.Hour,
		})
		if err != nil {
			return err
		}
		rate, err := pull(ctx, consumer, written.Records, every)
		if err != nil {
			return err
		}
		best = max(best, rate)
	}
	c.note(readRate, best)
	return nil
}

// pull stops its clock when the last acknowledgement has been confirmed.
func pull(ctx context.Context, consumer jetstream.Consumer, records, ackEvery int64) (float64, error) {
	meter := workload.Start()
	messages, err := consumer.Messages(jetstream.PullMaxMessages(8192),
		jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return 0, err
	}
	defer messages.Stop()
	for n := int64(1); n <= records && err == nil; n++ {
		var message jetstream.Msg
		message, err = messages.Next()
		switch {
		case err != nil:
		case n == records:
			err = message.DoubleAck(ctx)
		case n%ackEvery == 0:
			err = message.Ack()
		}
	}
	return meter.Finish(records, 0).RecordsPerSec, err
}
