// Command bench runs the same workloads against Whitewater and NATS JetStream on
// this machine, and prints each ratio beside its target.
//
//	go run ./bench
//	go run ./bench -list
//	go run ./bench -rounds 1 -duration 2s write single
//
// Each side is three processes with three copies, started afresh for each trial
// and alone on the machine while it runs. The sides take turns, so that a noisy
// minute falls on both.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

type options struct {
	rounds    int
	duration  time.Duration
	sustain   time.Duration
	abuse     time.Duration
	storedMiB int
	producers int
	records   int
	dir       string
	binary    string
	against   string
	oursOnly  bool
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 5, "how often to run each trial; medians are reported")
	flag.DurationVar(&o.duration, "duration", 5*time.Second, "the length of each timed load")
	flag.DurationVar(&o.sustain, "sustain", 10*time.Minute, "the length of the sustained write")
	flag.DurationVar(&o.abuse, "abuse", 5*time.Minute, "the length of the workload of that name")
	flag.IntVar(&o.storedMiB, "stored", 100, "the MiB that growth begins with")
	flag.IntVar(&o.producers, "producers", 1_000_000, "how many short-lived producers the workload of that name opens")
	flag.IntVar(&o.records, "records", 1_000_000, "how many records each Pipe of the pipes workload reads")
	flag.StringVar(&o.dir, "dir", "", "a directory on the disk to measure (default: the system's temporary one)")
	flag.StringVar(&o.binary, "binary", "", "a whitewater binary to measure (default: build this checkout's)")
	flag.StringVar(&o.against, "against", "", "another whitewater binary to compare with, in place of JetStream")
	flag.BoolVar(&o.oursOnly, "ours", false, "run only Whitewater's side")
	list := flag.Bool("list", false, "list the workloads")
	natsConfig := flag.String("serve-nats", "", "internal: run one NATS server from this file")
	flag.Usage = func() {
		log.Print("Usage: go run ./bench [flags] [workload...]")
		flag.PrintDefaults()
	}
	log.SetFlags(0)
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *natsConfig != "":
		err = serveNATS(ctx, *natsConfig)
	case *list:
		err = printList(os.Stdout)
	default:
		err = compare(ctx, o, flag.Args())
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, o options, names []string) error {
	if o.rounds < 1 || o.duration <= 0 || o.sustain <= 0 || o.abuse <= 0 || o.storedMiB < 1 || o.producers < 1 {
		return errors.New("-rounds, -duration, -sustain, -abuse, -stored and -producers must be above zero")
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if o.against != "" {
		chosen = againstBuild(chosen, o.against)
	}
	o.dir, err = os.MkdirTemp(o.dir, "whitewater-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(o.dir)
	needsNodes := slices.ContainsFunc(chosen, func(b benchmark) bool { return b.name != layersWorkload })
	if o.binary == "" && needsNodes {
		if err := proctest.Build(o.dir, "whitewater"); err != nil {
			return err
		}
		o.binary = proctest.Binary(o.dir, "whitewater")
	}
	all := samples{}
	for number := 1; number <= o.rounds && err == nil; number++ {
		err = newRound(o, number, all).measure(ctx, chosen)
	}
	// After a failure, what was measured before it is still worth having.
	if err != nil {
		err = fmt.Errorf("the run is incomplete: %w", err)
	}
	return errors.Join(all.print(os.Stdout, chosen), err)
}
