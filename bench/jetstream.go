package main

import (
	"context"
	"fmt"
	"log"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
)

// packedRecords of 1 KiB make a message as large as one of a Producer's batches.
const packedRecords = 256

func publishAndRead(size int, reads []readMode) func(context.Context, *natsCluster) error {
	return func(ctx context.Context, c *natsCluster) error { return c.measureBestModes(ctx, size, 1, reads) }
}

// publishPacked counts the records inside the messages, and charges nothing for packing them.
func publishPacked(ctx context.Context, c *natsCluster) error {
	return c.measureBestModes(ctx, large, packedRecords, readModes)
}

// measureBestModes gives each way to publish a stream of its own, and then reads the fastest one's back in each way to
// read.
func (c *natsCluster) measureBestModes(ctx context.Context, size, perMessage int, reads []readMode) error {
	var best workload.Result
	var fastest natsStream
	for i, mode := range publishModes {
		stream, err := c.create(ctx, fmt.Sprint("load", i))
		if err != nil {
			return err
		}
		result, err := c.publish(ctx, stream, stream.subject, mode, size*perMessage)
		if err != nil {
			return fmt.Errorf("%s: %w", mode.name, err)
		}
		log.Printf("    %s: %.0f messages/s", mode.name, result.RecordsPerSec)
		if result.RecordsPerSec > best.RecordsPerSec {
			best = result
			fastest = stream
		}
	}
	var bestRead float64
	for _, mode := range reads {
		rate, err := c.readBack(ctx, fastest, mode, best.Records, size*perMessage)
		if err != nil {
			return fmt.Errorf("%s: %w", mode.name, err)
		}
		log.Printf("    %s: %.0f messages/s", mode.name, rate)
		bestRead = max(bestRead, rate)
	}
	c.note(writeRate, best.RecordsPerSec*float64(perMessage))
	c.note(readRate, bestRead*float64(perMessage))
	return nil
}

// publishSingly has so many connections each wait for one message's acknowledgement before it sends the next.
func publishSingly(connections int) func(context.Context, *natsCluster) error {
	return func(ctx context.Context, c *natsCluster) error {
		stream, err := c.create(ctx, "single")
		if err != nil {
			return err
		}
		mode := publishMode{connections: connections, run: (*publisher).oneAtATime}
		written, err := c.publish(ctx, stream, stream.subject, mode, large)
		if err != nil {
			return err
		}
		c.note(writeRate, written.RecordsPerSec)
		c.noteLatency(written)
		_, err = c.readBack(ctx, stream, readModes[0], written.Records, large)
		return err
	}
}
