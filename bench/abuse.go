package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	// nodeMiB is what a node may use. Each is told of the 85% that it would keep to in a container of that size.
	// Nothing enforces the limit, so the report shows whether the node's resident memory ever passed it.
	nodeMiB   = 1024
	nodeLimit = "GOMEMLIMIT=870MiB"

	politeKey = "the key of a writer that behaves well"
	// The writer rests for politePause after each append, and writes for aloneFor before the abuse begins.
	politePause = 5 * time.Millisecond
	aloneFor    = 5 * time.Second

	survivors     measure = "nodes that lived"
	failedAppends measure = "appends that failed"
	aloneP50      measure = "p50 ms alone"
	aloneP99      measure = "p99 ms alone"
)

var ourAbused = &trial{name: "Whitewater: abused", once: true, run: func(ctx context.Context, l trialEnv) error {
	l.env = append(l.env, nodeLimit)
	return together.with(ctx, l, abused)
}}

func peakResident(node int) measure {
	return measure(fmt.Sprintf("node %d's peak resident memory, MiB", node))
}

func abuseRows() []row {
	rows := []row{alone("nodes that lived", ourAbused, survivors, atLeast(3))}
	for node := 1; node <= 3; node++ {
		rows = append(rows, alone(string(peakResident(node)), ourAbused, peakResident(node), atMost(nodeMiB)))
	}
	return append(rows,
		within("a well-behaved writer's p99 ms, against when alone", ourAbused, p99, aloneP99, none),
		within("p50 ms", ourAbused, p50, aloneP50, none),
		alone("its appends that failed", ourAbused, failedAppends, none))
}

// abused has two keys misuse every gateway in every way at once, while a third writes.
func abused(ctx context.Context, r riverbed) error {
	abuses, err := r.prepareAbuses(ctx)
	if err != nil {
		return err
	}
	if err := r.issueKey(ctx, "polite", politeKey, "bench.*"); err != nil {
		return err
	}
	writer, err := client.New(client.Config{Endpoints: r.nodes.Endpoints, APIKey: politeKey})
	if err != nil {
		return err
	}
	defer writer.Close()
	quiet, failedAlone := writePolitely(ctx, writer, aloneFor)
	r.note(aloneP50, quiet.P50Millis)
	r.note(aloneP99, quiet.P99Millis)

	abusing, stop := context.WithCancel(ctx)
	var abusers sync.WaitGroup
	for _, a := range abuses {
		abusers.Go(func() { log.Printf("    %s: %v", a.name, a.run(abusing, r.nodes.Endpoints)) })
	}
	written, failed := writePolitely(ctx, writer, r.abuse)
	stop()
	abusers.Wait()
	r.noteLatency(written)
	r.note(failedAppends, float64(failedAlone+failed))
	return r.noteNodes()
}

func (r riverbed) issueKey(ctx context.Context, role, secret, namespace string) error {
	const script = "CREATE ROLE %[1]s; GRANT MANAGE ON NAMESPACE %[2]s TO ROLE %[1]s; " +
		"ISSUE API KEY %[1]s ROLE %[1]s DIGEST %[3]s"
	_, err := r.client.Execute(ctx, fmt.Sprintf(script, role, namespace, api.KeyDigest(secret)))
	return err
}

// writePolitely appends one small record at a time. A latency includes the client's retries.
func writePolitely(ctx context.Context, c *client.Client, length time.Duration) (_ workload.Result, failed int) {
	meter := workload.Start()
	for meter.Elapsed() < length && process.Sleep(ctx, politePause) {
		sent := time.Now()
		if err := appendOne(ctx, c, loadFeed, large); err != nil {
			log.Printf("    an append failed: %v", err)
			failed++
		}
		meter.Observe(time.Since(sent))
	}
	return meter.Finish(0, 0), failed
}

// noteNodes gives a node that has died a peak of zero.
func (r riverbed) noteNodes() error {
	lived := 0
	for i, node := range r.nodes.Nodes {
		var peak float64
		if node.Running() {
			lived++
			var err error
			if peak, err = peakResidentMiB(node); err != nil {
				return err
			}
		}
		r.note(peakResident(i+1), peak)
	}
	r.note(survivors, float64(lived))
	return nil
}
