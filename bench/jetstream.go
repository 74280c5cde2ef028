package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/proctest"
	"github.com/whitewater-go/whitewater/internal/workload"
)

type natsCluster struct {
	servers []*proctest.Process
	urls    map[string]string // by server name
	ports   io.Closer
	conns   []*nats.Conn
	// best is the stream that the fastest way of publishing wrote.
	best natsStream
}

// natsStream has one subject, which is its name.
type natsStream struct{ name, leader string }

func (c *natsCluster) stop() {
	for _, conn := range c.conns {
		conn.Close()
	}
	for _, server := range c.servers {
		server.Kill()
	}
	_ = c.ports.Close()
}

func (c *natsCluster) connect(server string) (jetstream.JetStream, error) {
	conn, err := nats.Connect(c.urls[server])
	if err != nil {
		return nil, err
	}
	c.conns = append(c.conns, conn)
	return jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2*asyncWindow), jetstream.WithDefaultTimeout(time.Minute))
}

func (c *natsCluster) create(ctx context.Context, name string) (created natsStream, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = proctest.Until(ctx, func() error {
		js, err := c.connect("n0")
		if err != nil {
			return err
		}
		defer js.Conn().Close()
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		stream, err := js.CreateStream(attempt, jetstream.StreamConfig{
			Name: name, Subjects: []string{name}, Replicas: 3, Storage: jetstream.FileStorage,
			AllowAtomicPublish: true, AllowBatchPublish: true,
		})
		if err != nil {
			return err
		}
		if created = (natsStream{name, stream.CachedInfo().Cluster.Leader}); created.leader == "" {
			return errors.New("the stream has no leader yet")
		}
		return nil
	})
	return created, err
}

func (c *natsCluster) write(ctx context.Context, spec workload.Spec) (best workload.Result, bestMode string, err error) {
	for i, mode := range publishModes {
		stream, err := c.create(ctx, fmt.Sprint("load", i))
		if err != nil {
			return best, "", err
		}
		result, err := c.publish(ctx, stream, mode, spec)
		if err != nil {
			return best, "", fmt.Errorf("%s: %w", mode.name, err)
		}
		log.Printf("  %s: %.0f/s", mode.name, result.RecordsPerSec)
		if result.RecordsPerSec > best.RecordsPerSec {
			best, bestMode, c.best = result, mode.name, stream
		}
	}
	return best, bestMode, nil
}

func (c *natsCluster) publish(ctx context.Context, stream natsStream, mode publishMode, spec workload.Spec) (workload.Result, error) {
	return c.publishTo(ctx, stream, func() string { return stream.name }, mode, spec)
}

func (c *natsCluster) publishTo(ctx context.Context, stream natsStream, subject func() string, mode publishMode, spec workload.Spec) (workload.Result, error) {
	publishers := make([]*publisher, mode.connections)
	for i := range publishers {
		js, err := c.connect(stream.leader)
		if err != nil {
			return workload.Result{}, err
		}
		publishers[i] = &publisher{js: js, subject: subject, spec: spec, source: workload.NewSource(spec.Size)}
	}
	meter := workload.Start()
	var all errgroup.Group
	for _, p := range publishers {
		p.meter = meter
		all.Go(func() error { return mode.run(p, ctx) })
	}
	err := all.Wait()
	var acked int64
	for _, p := range publishers {
		acked += p.acked
	}
	return meter.Finish(acked, acked*int64(spec.Size)), err
}

func (c *natsCluster) latency(ctx context.Context, spec workload.Spec) (workload.Result, error) {
	stream, err := c.create(ctx, "single")
	if err != nil {
		return workload.Result{}, err
	}
	return c.publish(ctx, stream, publishMode{connections: 1, run: (*publisher).oneAtATime}, spec)
}

// read uses an ordered consumer, which needs no acknowledgements.
func (c *natsCluster) read(ctx context.Context, _ workload.Spec) (workload.Result, error) {
	js, err := c.connect(c.best.leader)
	if err != nil {
		return workload.Result{}, err
	}
	stream, err := js.Stream(ctx, c.best.name)
	if err != nil {
		return workload.Result{}, err
	}
	meter := workload.Start()
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return workload.Result{}, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(8192))
	if err != nil {
		return workload.Result{}, err
	}
	defer messages.Stop()
	var records, bytes int64
	for ; uint64(records) < stream.CachedInfo().State.Msgs; records++ {
		message, err := messages.Next()
		if err != nil {
			return workload.Result{}, err
		}
		bytes += int64(len(message.Data()))
	}
	return meter.Finish(records, bytes), nil
}
