package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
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

func comparePipes(ctx context.Context, o options, ours whitewater, scratch string) error {
	var figures report
	for round := 1; round <= o.rounds; round++ {
		log.Printf("round %d of %d", round, o.rounds)
		if err := with(ctx, ours, scratch, func(c cluster, _ string) error {
			return pipeTrial(ctx, c.(riverbed).client, o.duration, func(measure string, figure float64) { figures.add(ours.name(), measure, figure) })
		}); err != nil {
			return err
		}
	}
	return figures.print(os.Stdout)
}

func pipeTrial(ctx context.Context, c *client.Client, duration time.Duration, note func(string, float64)) error {
	if _, err := c.Execute(ctx, `CREATE DOMAIN bench; CREATE FEED bench.in; CREATE FEED bench.copy; CREATE FEED bench.rich; DEFINE STATESTORE bench.rows;
		CREATE FEED bench.ping; CREATE FEED bench.pong; CREATE PIPE bench.echo FROM FEED bench.ping TO FEED bench.pong`); err != nil {
		return err
	}
	if err := echoTrial(ctx, c, duration, note); err != nil {
		return err
	}
	direct, err := fillPipeSource(ctx, c)
	if err != nil {
		return err
	}
	note("direct write, records/s", direct)
	source, group, rates := client.FromFeed("bench.in"), api.JSONField("group"), map[string]float64{}
	for _, job := range []struct {
		name string
		plan client.PipePlan
	}{
		{"forward", source.Forward("bench.copy")},
		{"enrich", source.Enrich("bench.rows", group, "bench.rich").DropMisses()},
		{"window", source.Window(time.Minute).By(group).Of(api.Sum, api.JSONField("total"))},
	} {
		pipe, began := c.Pipe("bench."+job.name), time.Now()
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
		rates[job.name] = pipeRecords / time.Since(began).Seconds()
		note(job.name+", records/s", rates[job.name])
	}
	note("forward ÷ direct write", rates["forward"]/direct)
	note("enrich ÷ forward", rates["enrich"]/rates["forward"])
	note("window ÷ forward", rates["window"]/rates["forward"])
	return nil
}

// fillPipeSource puts a row for each group, and returns the rate at which one Producer then writes the records.
func fillPipeSource(ctx context.Context, c *client.Client) (float64, error) {
	rows := client.NewStore(c, "bench.rows", codec.String(), codec.String())
	var puts []client.Op
	var messages []client.Message
	for group := range pipeGroups {
		key := strconv.Itoa(group)
		puts = append(puts, rows.PutOp(key, "customer "+key))
		messages = append(messages, client.Message{Key: []byte(key), Payload: fmt.Appendf(nil, `{"group":%3d,"total":19.99,"note":"%063d"}`, group, group)})
	}
	if _, err := rows.Apply(ctx, puts...); err != nil {
		return 0, err
	}
	producer, err := c.NewProducer(ctx, client.ProducerConfig{Feed: "bench.in"})
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	began := time.Now()
	for n := range pipeRecords {
		if _, err := producer.Send(ctx, messages[n%pipeGroups]); err != nil {
			return 0, err
		}
	}
	_, err = producer.Flush(ctx)
	return pipeRecords / time.Since(began).Seconds(), err
}

// echoTrial times one record at a time, from before its append until a reader has the forwarded copy.
func echoTrial(ctx context.Context, c *client.Client, duration time.Duration, note func(string, float64)) error {
	var after api.Cursor
	result, err := oneAtATime(duration, func() error {
		if _, err := c.AppendToFeed(ctx, api.FeedAppend{Feed: "bench.ping", Content: api.Content{Key: []byte("k"), Payload: make([]byte, rowBytes)}}); err != nil {
			return err
		}
		page, err := c.Fetch(ctx, api.Fetch{Feed: "bench.pong", After: after, WaitMillis: api.MaxWaitMillis})
		if err != nil || len(page.Records) != 1 {
			return errors.Join(err, fmt.Errorf("one append gave %d outputs", len(page.Records)))
		}
		after = page.Records[0].Cursor
		return nil
	})
	note("append to output, p50 ms", result.P50Millis)
	note("append to output, p99 ms", result.P99Millis)
	return err
}
