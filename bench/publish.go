package main

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/whitewater-go/whitewater/internal/workload"
)

const (
	// atomicBatch is the most messages that the server takes in one batch.
	atomicBatch = 1000
	asyncWindow = 4096
	ackTimeout  = time.Minute
)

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

// publisher writes on one connection, and counts what was acknowledged.
type publisher struct {
	js      jetstream.JetStream
	subject func() string
	spec    workload.Spec
	source  *workload.Source
	meter   *workload.Meter
	acked   int64
}

func (p *publisher) running() bool { return p.meter.Elapsed() < p.spec.Duration }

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
	for ; p.running(); p.acked += atomicBatch {
		batch, err := jetstreamext.NewBatchPublisher(p.js, jetstreamext.BatchFlowControl{AckTimeout: ackTimeout})
		for i := 1; i < atomicBatch && err == nil; i++ {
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
	batch, err := jetstreamext.NewFastPublisher(p.js, jetstreamext.FastPublishFlowControl{Flow: 1000, MaxOutstandingAcks: 3, AckTimeout: ackTimeout})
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
		if p.running() && len(window) < asyncWindow {
			future, err := p.js.PublishAsync(p.subject(), p.payload())
			if err != nil {
				return err
			}
			window = append(window, future)
			continue
		}
		select {
		case <-window[0].Ok():
			window, p.acked = window[1:], p.acked+1
		case err := <-window[0].Err():
			return err
		}
	}
	return nil
}
