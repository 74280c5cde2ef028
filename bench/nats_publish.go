package main

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
)

const (
	// atomicBatch is the most messages that the server takes in one batch.
	atomicBatch = 1000
	asyncWindow = 4096
	ackTimeout  = time.Minute
	// windowBytes bounds a connection's large messages under way, as a Producer's buffer does.
	windowBytes = 16 << 20
)

// inWindow is so many messages of a size, or as many as fit in windowBytes.
func inWindow(messages, size int) int { return min(messages, windowBytes/size) }

// publishMode is one of JetStream's ways to publish.
type publishMode struct {
	name        string
	connections int
	run         func(*publisher, context.Context) error
}

var publishModes = []publishMode{
	{"atomic batches on 8 connections", 8, (*publisher).atomicBatches},
	{"fast ingest", 1, (*publisher).fastIngest},
	{"async publish", 1, (*publisher).async},
}

func (c *natsCluster) publish(
	ctx context.Context, stream natsStream, subject func() string, mode publishMode, size int,
) (workload.Result, error) {
	var publishers []*publisher
	for _, source := range workload.NewSource(size).Split(mode.connections) {
		js, err := c.connect(stream.leader)
		if err != nil {
			return workload.Result{}, err
		}
		p := &publisher{js: js, subject: subject, size: size, duration: c.duration, source: source}
		publishers = append(publishers, p)
	}
	return inParallel(mode.connections, size, func(i int, meter *workload.Meter) (int64, error) {
		p := publishers[i]
		p.meter = meter
		err := mode.run(p, ctx)
		return p.acked, err
	})
}

// publisher writes on one connection, and counts what was acknowledged.
type publisher struct {
	js       jetstream.JetStream
	subject  func() string
	size     int
	duration time.Duration
	source   *workload.Source
	meter    *workload.Meter
	acked    int64
}

func (p *publisher) running() bool { return p.meter.Elapsed() < p.duration }

// batch is the messages in one atomic batch, or between the acknowledgements of fast ingest.
func (p *publisher) batch() int { return min(atomicBatch, inWindow(asyncWindow, p.size)/4) }

func (p *publisher) payload() []byte {
	_, payload := p.source.Next()
	return payload
}

func (p *publisher) oneAtATime(ctx context.Context) error {
	for ; p.running(); p.acked++ {
		sent := time.Now()
		if _, err := p.js.Publish(ctx, p.subject(), p.payload()); err != nil {
			return err
		}
		p.meter.Observe(time.Since(sent))
	}
	return nil
}

func (p *publisher) atomicBatches(ctx context.Context) error {
	for ; p.running(); p.acked += int64(p.batch()) {
		batch, err := jetstreamext.NewBatchPublisher(p.js, jetstreamext.BatchFlowControl{AckTimeout: ackTimeout})
		for i := 1; i < p.batch() && err == nil; i++ {
			err = batch.Add(p.subject(), p.payload())
		}
		if err == nil {
			_, err = batch.Commit(ctx, p.subject(), p.payload())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) fastIngest(ctx context.Context) error {
	flow := jetstreamext.FastPublishFlowControl{Flow: uint16(p.batch()), MaxOutstandingAcks: 3, AckTimeout: ackTimeout}
	batch, err := jetstreamext.NewFastPublisher(p.js, flow)
	var sent int64
	for ; err == nil && p.running(); sent++ {
		_, err = batch.Add(p.subject(), p.payload())
	}
	if err == nil {
		_, err = batch.Commit(ctx, p.subject(), p.payload())
		p.acked = sent + 1
	}
	return err
}

func (p *publisher) async(context.Context) error {
	var window []jetstream.PubAckFuture
	for p.running() || len(window) > 0 {
		if p.running() && len(window) < inWindow(asyncWindow, p.size) {
			future, err := p.js.PublishAsync(p.subject(), p.payload())
			if err != nil {
				return err
			}
			window = append(window, future)
			continue
		}
		select {
		case <-window[0].Ok():
			window = window[1:]
			p.acked++
		case err := <-window[0].Err():
			return err
		}
	}
	return nil
}
