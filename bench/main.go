// Command bench runs the same workloads against Whitewater and NATS JetStream on
// this machine, and prints the ratios.
//
//	go run ./bench -rounds 5
//	go run ./bench -stores
//	go run ./bench -pipes
//	go run ./bench -consumers
//
// Each side is three processes with three copies, started afresh for each trial
// and alone on the machine while it runs. The sides take turns, so that a noisy
// minute falls on both.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/whitewater-go/whitewater/internal/proctest"
	"github.com/whitewater-go/whitewater/internal/workload"
)

// system is one side of the comparison.
type system interface {
	name() string
	// start brings up three processes that keep their data in dir.
	start(ctx context.Context, dir string) (cluster, error)
}

// cluster is a running system.
type cluster interface {
	// write returns the result of the system's best way of writing, and that way's name.
	write(ctx context.Context, spec workload.Spec) (workload.Result, string, error)
	// read reads back, once, what write wrote.
	read(ctx context.Context, spec workload.Spec) (workload.Result, error)
	latency(ctx context.Context, spec workload.Spec) (workload.Result, error)
	keyValue(ctx context.Context) (keyValue, error)
	stop()
}

type options struct {
	rounds    int
	duration  time.Duration
	dir       string
	only      int
	unsynced  bool
	stores    bool
	pipes     bool
	consumers bool
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 3, "trials of each side; medians are reported")
	flag.DurationVar(&o.duration, "duration", 4*time.Second, "the length of each write")
	flag.StringVar(&o.dir, "dir", "", "a directory on the disk to measure (default: the system's temporary one)")
	flag.IntVar(&o.only, "size", 0, "measure only payloads of this many bytes (default: 1024 and 100)")
	flag.BoolVar(&o.unsynced, "unsynced", false, "also measure JetStream's default, which acknowledges before it syncs")
	flag.BoolVar(&o.stores, "stores", false, "measure StateStores and Indexes instead of Feeds")
	flag.BoolVar(&o.pipes, "pipes", false, "measure Pipes instead")
	flag.BoolVar(&o.consumers, "consumers", false, "measure Readers and Subscriptions instead")
	natsConfig := flag.String("serve-nats", "", "internal: run one NATS server from this file")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *natsConfig != "" {
		err = serveNATS(ctx, *natsConfig)
	} else {
		err = compare(ctx, o)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, o options) error {
	scratch, err := os.MkdirTemp(o.dir, "whitewater-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := proctest.Build(scratch, "whitewater"); err != nil {
		return err
	}
	ours := whitewater{binary: proctest.Binary(scratch, "whitewater")}
	if o.consumers {
		return compareConsumers(ctx, o, ours, scratch)
	}
	if o.pipes {
		return comparePipes(ctx, o, ours, scratch)
	}
	if o.stores {
		return compareStores(ctx, o, ours, scratch)
	}
	systems := []system{ours, jetStream{synced: true}}
	if o.unsynced {
		systems = append(systems, jetStream{})
	}
	sizes := []int{1024, 100}
	if o.only > 0 {
		sizes = []int{o.only}
	}

	var figures report
	for round := 1; round <= o.rounds; round++ {
		for _, size := range sizes {
			for _, s := range systems {
				log.Printf("round %d of %d: %s, %d B", round, o.rounds, s.name(), size)
				spec := workload.Spec{Feed: "bench.load", Size: size, Duration: o.duration}
				if err := with(ctx, s, scratch, func(c cluster, _ string) error { return trial(ctx, s, c, spec, &figures) }); err != nil {
					return fmt.Errorf("%s: %w", s.name(), err)
				}
			}
		}
	}
	return figures.print(os.Stdout)
}

// with runs a trial on a system that is started for it alone.
func with(ctx context.Context, s system, scratch string, trial func(c cluster, dir string) error) error {
	dir, err := os.MkdirTemp(scratch, "trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := s.start(ctx, dir)
	if err != nil {
		return err
	}
	defer c.stop()
	return trial(c, dir)
}

func trial(ctx context.Context, s system, c cluster, spec workload.Spec, figures *report) error {
	single, err := c.latency(ctx, workload.Spec{Feed: "bench.single", Size: spec.Size, Duration: spec.Duration / 2})
	if err != nil {
		return fmt.Errorf("one at a time: %w", err)
	}
	written, mode, err := c.write(ctx, spec)
	if err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	read, err := c.read(ctx, spec)
	if err != nil {
		return fmt.Errorf("reading: %w", err)
	}
	if read.Records != written.Records {
		return fmt.Errorf("%d records were acknowledged, but %d were read back", written.Records, read.Records)
	}
	log.Printf("  wrote %.0f/s (%s), read %.0f/s, p50 %.2f ms", written.RecordsPerSec, mode, read.RecordsPerSec, single.P50Millis)
	figures.add(s.name(), fmt.Sprintf("write %d B, records/s", spec.Size), written.RecordsPerSec)
	figures.add(s.name(), fmt.Sprintf("read %d B, records/s", spec.Size), read.RecordsPerSec)
	figures.add(s.name(), fmt.Sprintf("one %d B record at a time, p50 ms", spec.Size), single.P50Millis)
	figures.add(s.name(), fmt.Sprintf("one %d B record at a time, p99 ms", spec.Size), single.P99Millis)
	return nil
}
