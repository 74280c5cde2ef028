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

// Each trial writes pipeRecords of 100 bytes, in pipeGroups groups, and has each kind of Pipe work through them alone.
const (
	pipeRecords = 1_000_000
	pipeGroups  = 1000
)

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
	} {
		pipe := c.Pipe("bench." + job.name)
		began := time.Now()
		if _, err := pipe.Define(ctx, job.plan); err != nil {
			return err
		}
		done, err := pipe.CatchUp(ctx)
		if err != nil {
			return err
		}
		if n := done.Counts; n.Consumed != pipeRecords || n.Missed+n.Unreadable+n.Refused+n.Late > 0 {
			return fmt.Errorf("%s did not handle every record: %+v", job.name, *n)
		}
		r.note(measure(job.name), pipeRecords/time.Since(began).Seconds())
	}
	return nil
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
		payloads = append(payloads, fmt.Appendf(nil, `{"group":%3d,"total":19.99,"note":"%063d"}`, group, group))
	}
	if _, err := rows.Apply(ctx, puts...); err != nil {
		return 0, err
	}
	began := time.Now()
	err := r.produce(ctx, "bench.in", pipeRecords, func(n int) (key, payload []byte) {
		return keys[n%pipeGroups], payloads[n%pipeGroups]
	})
	return pipeRecords / time.Since(began).Seconds(), err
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
