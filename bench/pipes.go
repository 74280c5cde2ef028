package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

const (
	// pipeGroups is how many groups the records of pipeTrial are in.
	pipeGroups = 1000

	workerGrowth measure = "growth of the workers' peak resident memory, MiB"
)

// pipeTrial writes records of 100 bytes, and has each kind of Pipe work through them alone.
func pipeTrial(ctx context.Context, r riverbed) error {
	c := r.client
	const setUp = `CREATE FEED bench.in; CREATE FEED bench.copy; CREATE FEED bench.rich; DEFINE STATESTORE bench.rows;
		CREATE FEED bench.ping; CREATE FEED bench.pong; CREATE PIPE bench.echo FROM FEED bench.ping TO FEED bench.pong`
	if _, err := c.Execute(ctx, setUp); err != nil {
		return err
	}
	if err := echoTrial(ctx, r); err != nil {
		return err
	}
	direct, err := fillPipeSource(ctx, r)
	if err != nil {
		return err
	}
	r.note(writeRate, direct)
	source := client.FromFeed("bench.in")
	group := api.JSONField("group")
	for _, job := range []struct {
		name string
		plan client.PipePlan
	}{
		{"forward", source.Forward("bench.copy")},
		{"enrich", source.Enrich("bench.rows", group, "bench.rich").DropMisses()},
		{"window", source.Window(time.Minute).By(group).Of(api.Sum, api.JSONField("total"))},
		{"compute", fourAggregates(source.Window(time.Minute))},
	} {
		began := time.Now()
		if err := r.runPipe(ctx, job.name, job.plan); err != nil {
			return err
		}
		r.note(measure(job.name), float64(r.records)/time.Since(began).Seconds())
	}
	return nil
}

func fourAggregates(w client.WindowPlan) client.WindowPlan {
	total := api.JSONField("total")
	return w.Group("customer", api.JSONField("group")).Count("orders").Compute("revenue", api.Sum, total).
		Compute("largest", api.Max, total).Compute("prices", api.Distinct, total)
}

// runPipe defines a Pipe, and waits until it has used every record.
func (r riverbed) runPipe(ctx context.Context, name string, plan client.PipePlan) error {
	pipe := r.client.Pipe("bench." + name)
	if _, err := pipe.Define(ctx, plan); err != nil {
		return err
	}
	done, err := pipe.CatchUp(ctx)
	if err == nil && done.Counts.Used != uint64(r.records) {
		err = fmt.Errorf("%s did not use every record: %+v", name, *done.Counts)
	}
	return err
}

// groupsTrial notes what running totals add to the memory of workers that have processes of their own.
func groupsTrial(recordsPerGroup int) func(context.Context, riverbed) error {
	return func(ctx context.Context, r riverbed) error {
		groups := max(r.records/recordsPerGroup, 1)
		err := r.produce(ctx, loadFeed, r.records, func(n int) (key, payload []byte) {
			return strconv.AppendInt(nil, int64(n%groups), 10), groupPayload(n % groups)
		})
		if err != nil {
			return err
		}
		idle, err := r.workersPeak()
		if err != nil {
			return err
		}
		plan := fourAggregates(client.FromFeed(loadFeed).Running()).LimitBytes(1 << 30)
		if err := r.runPipe(ctx, "groups", plan); err != nil {
			return err
		}
		busy, err := r.workersPeak()
		r.note(workerGrowth, busy-idle)
		return err
	}
}

func (r riverbed) workersPeak() (sum float64, _ error) {
	for _, process := range r.nodes.Nodes {
		if process.Argv[1] == "pipes" {
			peak, err := peakResidentMiB(process)
			if err != nil {
				return 0, err
			}
			sum += peak
		}
	}
	return sum, nil
}

func groupPayload(group int) []byte {
	return fmt.Appendf(nil, `{"group":%3d,"total":19.99,"note":"%063d"}`, group, group)
}

// fillPipeSource puts a row for each group, and returns the rate at which one Producer then writes the records.
func fillPipeSource(ctx context.Context, r riverbed) (float64, error) {
	rows := client.NewStore(r.client, "bench.rows", codec.String(), codec.String())
	var puts []client.Op
	var keys, payloads [][]byte
	for group := range pipeGroups {
		key := strconv.Itoa(group)
		puts = append(puts, rows.PutOp(key, "customer "+key))
		keys = append(keys, []byte(key))
		payloads = append(payloads, groupPayload(group))
	}
	if _, err := rows.Apply(ctx, puts...); err != nil {
		return 0, err
	}
	began := time.Now()
	err := r.produce(ctx, "bench.in", r.records, func(n int) (key, payload []byte) {
		return keys[n%pipeGroups], payloads[n%pipeGroups]
	})
	return float64(r.records) / time.Since(began).Seconds(), err
}

// echoTrial times one record at a time, from before its append until a reader has the forwarded copy.
func echoTrial(ctx context.Context, r riverbed) error {
	var after api.Cursor
	result, err := oneAtATime(r.duration, func() error {
		if err := appendOne(ctx, r.client, "bench.ping", rowBytes); err != nil {
			return err
		}
		page, err := r.client.Fetch(ctx, api.Fetch{Feed: "bench.pong", After: after, WaitMillis: api.MaxWaitMillis})
		if err != nil || len(page.Records) != 1 {
			return errors.Join(err, fmt.Errorf("one append gave %d outputs", len(page.Records)))
		}
		after = page.Records[0].Cursor
		return nil
	})
	r.noteLatency(result)
	return err
}
