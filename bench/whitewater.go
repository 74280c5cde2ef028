package main

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/proctest"
	"github.com/whitewater-go/whitewater/internal/workload"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// whitewater runs as `whitewater dev --node N`, with nothing tuned.
type whitewater struct{ binary string }

func (whitewater) name() string { return "Whitewater" }

func (w whitewater) start(ctx context.Context, dir string) (cluster, error) {
	nodes, err := proctest.NewRiverbed(w.binary, dir)
	if err != nil {
		return nil, err
	}
	bed := riverbed{nodes: nodes}
	if bed.client, err = client.New(client.Config{Endpoints: nodes.Endpoints}); err == nil {
		err = nodes.Start(ctx)
	}
	if err != nil {
		nodes.Close()
	}
	return bed, err
}

type riverbed struct {
	nodes  *proctest.Riverbed
	client *client.Client
}

func (r riverbed) stop() {
	r.client.Close()
	r.nodes.Close()
}

func (r riverbed) write(ctx context.Context, spec workload.Spec) (workload.Result, string, error) {
	result, err := r.run(ctx, spec, workload.Write)
	return result, "one Producer", err
}

func (r riverbed) read(ctx context.Context, spec workload.Spec) (workload.Result, error) {
	return r.run(ctx, spec, workload.Read)
}

func (r riverbed) latency(ctx context.Context, spec workload.Spec) (workload.Result, error) {
	return r.run(ctx, spec, workload.Latency)
}

func (r riverbed) run(ctx context.Context, spec workload.Spec, run workload.Workload) (workload.Result, error) {
	return run.OnFeed(ctx, r.client, spec)
}
