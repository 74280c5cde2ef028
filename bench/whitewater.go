package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// layout is how Whitewater's services are put into processes. Nothing is tuned in either.
type layout string

const (
	// together is `whitewater dev --node N`, three times.
	together layout = "Whitewater"
	// apart is five processes for each of the three nodes.
	apart layout = "Whitewater, apart"
)

// loadFeed is there, and empty, when a trial begins.
const loadFeed = "bench.load"

// riverbed is a running Whitewater, in a trial.
type riverbed struct {
	trialEnv
	nodes  *proctest.Cluster
	client *client.Client
}

func (how layout) trial(name string, run func(context.Context, riverbed) error) *trial {
	onCluster := func(ctx context.Context, l trialEnv) error { return how.with(ctx, l, run) }
	return &trial{name: string(how) + ": " + name, run: onCluster}
}

func (how layout) longTrial(name string, run func(context.Context, riverbed) error) *trial {
	t := how.trial(name, run)
	t.once = true
	return t
}

func (how layout) with(ctx context.Context, l trialEnv, run func(context.Context, riverbed) error) error {
	nodes, err := proctest.NewCluster(l.binary, l.dataDir)
	if err != nil {
		return err
	}
	defer nodes.Close()
	if how == apart {
		nodes.Nodes = separateServices(l.binary, nodes)
	}
	for _, node := range nodes.Nodes {
		node.Env = l.env
	}
	if err := nodes.Start(ctx); err != nil {
		return err
	}
	c, err := client.New(client.Config{Endpoints: nodes.Endpoints})
	if err != nil {
		return err
	}
	defer c.Close()
	r := riverbed{l, nodes, c}
	if _, err := c.Execute(ctx, "CREATE DOMAIN bench"); err != nil {
		return err
	}
	if err := r.createFeed(ctx, loadFeed); err != nil {
		return err
	}
	return run(ctx, r)
}

// createFeed returns once the Feed has an owner, as natsCluster.create does once a stream has a leader.
func (r riverbed) createFeed(ctx context.Context, name string) error {
	if _, err := r.client.Run(ctx, api.CreateFeed{Name: name}); err != nil {
		return err
	}
	_, err := r.client.Fetch(ctx, api.Fetch{Feed: name})
	return err
}

func separateServices(binary string, nodes *proctest.Cluster) (all []*proctest.Process) {
	addr := func(offset int) string { return fmt.Sprint("127.0.0.1:", nodes.Port+offset) }
	voters := fmt.Sprintf("node-1=%s,node-2=%s,node-3=%s", addr(11), addr(21), addr(31))
	for n := 1; n <= 3; n++ {
		name := fmt.Sprint("node-", n)
		add := func(service string, flags ...string) {
			shared := []string{
				binary, service, "--node-id", name, "--control-nodes", voters,
				"--cluster-secret", "a secret for one benchmark on loopback",
			}
			logPath := filepath.Join(nodes.Dir, name+"-"+service+".log")
			all = append(all, &proctest.Process{Argv: append(shared, flags...), LogPath: logPath})
		}
		add("control", "--data-dir", filepath.Join(nodes.Dir, name, "control"))
		add("storage", "--data-dir", filepath.Join(nodes.Dir, name, "storage"), "--bind-addr", addr(10*n))
		add("index", "--data-dir", filepath.Join(nodes.Dir, name, "index"), "--bind-addr", addr(10*n+5))
		add("pipes")
		add("gateway", "--admin-api-key", api.DevelopmentKey, "--bind-addr", addr(n-1))
	}
	return all
}

func (r riverbed) produceFrom(ctx context.Context, source *workload.Source, records int) error {
	return r.produce(ctx, loadFeed, records, func(int) (key, payload []byte) { return source.Next() })
}

// produce sends so many of the messages that next makes, and returns once all are acknowledged.
func (r riverbed) produce(ctx context.Context, feed string, records int, next func(n int) (key, payload []byte)) error {
	p, err := r.client.NewProducer(ctx, client.ProducerConfig{Feed: feed})
	if err != nil {
		return err
	}
	defer p.Close()
	for n := 0; n < records && err == nil; n++ {
		var m client.Message
		m.Key, m.Payload = next(n)
		_, err = p.Send(ctx, m)
	}
	_, flushed := p.Flush(ctx)
	return errors.Join(err, flushed)
}
