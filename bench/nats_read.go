package main

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
)

// readMode is one of JetStream's ways to read a stream from its start, none of which acknowledges.
// It asks for ahead messages at a time.
type readMode struct {
	name string
	run  func(ctx context.Context, js jetstream.JetStream, stream string, messages, ahead int) error
}

var readModes = []readMode{
	{"an ordered pull consumer", orderedPull},
	{"an ordered push consumer", orderedPush},
	{"direct gets in batches", directBatches},
}

// readBack gives the messages read in a second.
func (c *natsCluster) readBack(
	ctx context.Context, stream natsStream, mode readMode, acknowledged int64, size int,
) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute+10*c.duration)
	defer cancel()
	js, err := c.connect(stream.leader)
	if err != nil {
		return 0, err
	}
	held, err := js.Stream(ctx, stream.name)
	if err != nil {
		return 0, err
	}
	if err := sameRecords(acknowledged, int64(held.CachedInfo().State.Msgs)); err != nil {
		return 0, err
	}
	meter := workload.Start()
	err = mode.run(ctx, js, stream.name, int(acknowledged), inWindow(8192, size))
	return meter.Finish(acknowledged, 0).RecordsPerSec, err
}

func orderedPull(ctx context.Context, js jetstream.JetStream, stream string, messages, ahead int) error {
	consumer, err := js.OrderedConsumer(ctx, stream, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	pulled, err := consumer.Messages(jetstream.PullMaxMessages(ahead))
	if err != nil {
		return err
	}
	defer pulled.Stop()
	defer context.AfterFunc(ctx, pulled.Stop)()
	for ; messages > 0 && err == nil; messages-- {
		_, err = pulled.Next()
	}
	return err
}

// orderedPush leaves the pace to the server's flow control.
func orderedPush(ctx context.Context, js jetstream.JetStream, stream string, messages, _ int) error {
	legacy, err := js.Conn().JetStream()
	if err != nil {
		return err
	}
	done := make(chan struct{})
	subscription, err := legacy.Subscribe(stream, func(*nats.Msg) {
		messages--
		if messages == 0 {
			close(done)
		}
	}, nats.OrderedConsumer())
	if err != nil {
		return err
	}
	select {
	case <-done:
		return subscription.Unsubscribe()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func directBatches(ctx context.Context, js jetstream.JetStream, stream string, messages, ahead int) error {
	for read := 0; read < messages; {
		batch, err := jetstreamext.GetBatch(ctx, js, stream, ahead, jetstreamext.GetBatchSeq(uint64(read+1)))
		if err != nil {
			return err
		}
		for _, err := range batch {
			if err != nil {
				return err
			}
			read++
		}
	}
	return nil
}
