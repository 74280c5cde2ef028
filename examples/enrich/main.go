// Command enrich does one job twice: it adds the customer to each order, and sets aside the
// orders that have none. First a service does it, and then a Pipe.
//
// The Pipe is one call, needs no process of yours, and writes each order exactly once. It looks
// up in one way, though, where the service can fall back on the mail address. To do that with
// Pipes, give the first one's misses to a second, which is NAMED mail.
//
//	go run ./cmd/whitewater dev    # in another terminal
//	go run ./examples/enrich
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

func main() {
	c, err := client.New(client.FromEnv())
	if err == nil {
		err = run(context.Background(), c, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

var orders = []string{
	`{"customer":"c1"}`, `{"mail":"bo@example.com"}`, `{"customer":"c9"}`, "not JSON", `{"customer":"c2"}`,
}

// layout has an @ wherever the run's Domain goes.
const layout = `
	CREATE DOMAIN @;
	CREATE FEED @.orders;
	DEFINE STATESTORE @.customers KEYS mail UNIQUE;
	CREATE FEED @.service.enriched;
	CREATE FEED @.service.dead;
	CREATE FEED @.pipe.enriched;
	CREATE FEED @.pipe.dead`

// shop is the Domain of one run.
type shop struct {
	*client.Client
	domain string
	out    io.Writer
}

func (s shop) name(leaf string) string { return s.domain + "." + leaf }

func (s shop) customers() client.Store[string, string] {
	return client.NewStore(s.Client, s.name("customers"), codec.String(), codec.String())
}

func run(ctx context.Context, c *client.Client, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	s := shop{c, fmt.Sprint("shop", time.Now().UnixMicro()), out}
	for _, step := range []func(context.Context) error{s.stock, s.asService, s.asPipe} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s shop) stock(ctx context.Context) error {
	if _, err := s.Execute(ctx, strings.ReplaceAll(layout, "@", s.domain)); err != nil {
		return err
	}
	customers := s.customers()
	_, err := customers.Apply(ctx,
		customers.PutOp("c1", "Ann", client.Named("mail", api.TextValue("ann@example.com"))),
		customers.PutOp("c2", "Bo", client.Named("mail", api.TextValue("bo@example.com"))))
	if err != nil {
		return err
	}
	for _, order := range orders {
		content := api.Content{Key: []byte("till-1"), Payload: []byte(order)}
		if _, err := s.AppendToFeed(ctx, api.FeedAppend{Feed: s.name("orders"), Content: content}); err != nil {
			return err
		}
	}
	return nil
}

func (s shop) asService(ctx context.Context) (err error) {
	job := &service{customers: s.customers()}
	job.enriched, err = s.NewProducer(ctx, client.ProducerConfig{Feed: s.name("service.enriched")})
	if err != nil {
		return err
	}
	defer job.enriched.Close()
	job.deadLettered, err = s.NewProducer(ctx, client.ProducerConfig{Feed: s.name("service.dead")})
	if err != nil {
		return err
	}
	defer job.deadLettered.Close()

	// A real service would run for ever. This one stops when it has seen every order.
	serving, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for serving.Err() == nil && job.matched.Load()+job.missed.Load() < int64(len(orders)) {
			time.Sleep(10 * time.Millisecond)
		}
		stop()
	}()
	if err := errors.Join(job.serve(serving, s.Client, s.name("orders")), ctx.Err()); err != nil {
		return err
	}
	return s.report(ctx, "service", uint64(job.matched.Load()), uint64(job.missed.Load()))
}

func (s shop) asPipe(ctx context.Context) error {
	pipe := s.Pipe(s.name("addcustomer"))
	plan := client.FromFeed(s.name("orders")).
		Enrich(s.name("customers"), api.JSONField("customer"), s.name("pipe.enriched")).
		QuarantineMisses(s.name("pipe.dead"))
	if _, err := pipe.Define(ctx, plan); err != nil {
		return err
	}
	done, err := pipe.CatchUp(ctx)
	if err != nil {
		return err
	}
	return s.report(ctx, "pipe", done.Counts.Written, done.Counts.Quarantined)
}

func (s shop) report(ctx context.Context, job string, enriched, dead uint64) error {
	var names []string
	for record, err := range s.Records(ctx, api.StreamRead{Feed: s.name(job + ".enriched")}) {
		if err != nil {
			return err
		}
		names = append(names, string(record.Metadata[api.EnrichPayload]))
	}
	_, err := fmt.Fprintf(s.out, "%s: %d enriched %v, %d set aside\n", job, enriched, names, dead)
	return err
}
