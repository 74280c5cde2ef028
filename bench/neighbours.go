package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	// The flood is floodFactor times a quota of floodQuota bytes a second, in batches of floodRecords.
	floodQuota   = 1 << 20
	floodFactor  = 10
	floodRecords = 16
	floodClients = 32
	// greedyClients send a record at a time, as fast as they can.
	greedyClients = 1024
	// rampUp is how long the noisy team has before anything is measured. It uses up the quota's burst.
	rampUp = 2 * time.Second
)

const (
	rateAlone     measure = "records/s alone"
	quarterAlone  measure = "records/s alone, at a quarter of that"
	besideFlood   measure = "records/s beside a flood"
	besideGreedy  measure = "records/s beside a greedy key"
	quarterBeside measure = "records/s beside a greedy key, at a quarter"
	floodOffered  measure = "the flood, in quotas"
	floodWritten  measure = "what was written of it, in quotas"
)

var ourNeighbours = together.trial("two teams", neighbours)

var neighbourRows = []row{
	within("records/s beside a flood at ten times its quota, against alone",
		ourNeighbours, besideFlood, rateAlone, atLeast(0.8)),
	alone("the flood, in quotas", ourNeighbours, floodOffered, atLeast(floodFactor*0.9)),
	alone("what was written of it, in quotas", ourNeighbours, floodWritten, target{0.8, 1.2}),
	within("beside a greedy key without a quota, asking for a quarter of its top rate",
		ourNeighbours, quarterBeside, quarterAlone, atLeast(0.8)),
	within("asking for its top rate, of which an equal share is 0.5", ourNeighbours, besideGreedy, rateAlone, none),
}

// team is a Domain, with a key that may write only there. Its requests are JSON, with records of 1 KiB.
type team struct {
	client *client.Client
	writer api.WriterAppend
}

// newTeam gives a team whose client sends each request once, whatever it is told.
func (r riverbed) newTeam(ctx context.Context, name string, transport http.RoundTripper) (t team, err error) {
	const script = `CREATE DOMAIN %[1]s; CREATE ROLE %[1]s; GRANT MANAGE ON NAMESPACE %[1]s.* TO ROLE %[1]s`
	if _, err := r.client.Execute(ctx, fmt.Sprintf(script, name)); err != nil {
		return t, err
	}
	if err := r.createFeed(ctx, name+".load"); err != nil {
		return t, err
	}
	config := client.Config{Endpoints: r.nodes.Endpoints, RetryFor: -1, Transport: transport}
	config.APIKey, _, err = r.client.IssueKey(ctx, name, name, time.Time{})
	if err != nil {
		return t, err
	}
	t.client, err = client.New(config)
	if err != nil {
		return t, err
	}
	session, err := t.client.OpenWriter(ctx, name+".till", name+".load")
	if err != nil {
		t.client.Close()
		return t, err
	}
	t.writer = api.WriterAppend{Writer: name + ".till", SessionEpoch: session.Epoch()}
	return t, nil
}

// load is what a team asks for.
type load struct {
	clients, perRequest int
	// perSecond is in records. Zero means as many as the Riverbed takes.
	perSecond float64
}

// rates are in records a second.
type rates struct{ sent, written float64 }

// run keeps up a load for rampUp, and then for the period that it measures.
func (t team) run(ctx context.Context, l load, period time.Duration) (rates, error) {
	var interval time.Duration
	if l.perSecond > 0 {
		interval = time.Duration(float64(l.clients*l.perRequest) / l.perSecond * float64(time.Second))
	}
	sources := workload.NewSource(large).Split(l.clients)
	began := time.Now()
	var sent, written atomic.Int64
	var clients errgroup.Group
	for i, source := range sources {
		clients.Go(func() error {
			records := slices.Repeat([]api.WriterAppend{t.writer}, l.perRequest)
			for due := interval * time.Duration(i) / time.Duration(l.clients); ctx.Err() == nil; due += interval {
				time.Sleep(due - time.Since(began))
				err := t.send(ctx, records, source)
				switch elapsed := time.Since(began); {
				case err != nil && !errors.Is(err, api.TryAgain):
					return err
				case elapsed > rampUp+period:
					return nil
				case elapsed < rampUp:
					continue
				case err == nil:
					written.Add(int64(l.perRequest))
				}
				sent.Add(int64(l.perRequest))
			}
			return ctx.Err()
		})
	}
	err := clients.Wait()
	return rates{float64(sent.Load()) / period.Seconds(), float64(written.Load()) / period.Seconds()}, err
}

func (t team) send(ctx context.Context, records []api.WriterAppend, source *workload.Source) error {
	for i := range records {
		records[i].RequestID = uuid.New()
		records[i].Key, records[i].Payload = source.Next()
	}
	_, err := t.client.AppendBatch(ctx, records)
	return err
}

// neighbours measures one team alone, beside another that floods past its quota, and beside one that has none.
func neighbours(ctx context.Context, r riverbed) error {
	quiet, err := r.newTeam(ctx, "quiet", nil)
	if err != nil {
		return err
	}
	defer quiet.client.Close()
	flooder, err := r.newTeam(ctx, "flooder", &http.Transport{MaxIdleConnsPerHost: floodClients})
	if err != nil {
		return err
	}
	defer flooder.client.Close()
	greedy, err := r.newTeam(ctx, "greedy", nil)
	if err != nil {
		return err
	}
	defer greedy.client.Close()
	if err := r.client.SetQuota(ctx, "flooder", api.Quota{WriteBytes: floodQuota}); err != nil {
		return err
	}

	return r.measureNeighbours(ctx, quiet, flooder, greedy)
}

func (r riverbed) measureNeighbours(ctx context.Context, quiet, flooder, greedy team) error {
	const quota = floodQuota / large
	flood := load{floodClients, floodRecords, floodFactor * quota}
	greed := load{clients: greedyClients, perRequest: 1}
	for _, phase := range []struct {
		measure measure
		// ofTop is the share of its top rate that the quiet team asks for, or zero for all that it can get.
		ofTop float64
		noisy team
		noise load
	}{
		{measure: rateAlone},
		{besideFlood, 0, flooder, flood},
		{measure: quarterAlone, ofTop: 0.25},
		{quarterBeside, 0.25, greedy, greed},
		{besideGreedy, 0, greedy, greed},
	} {
		var own, other rates
		var both errgroup.Group
		both.Go(func() (err error) {
			own, err = quiet.run(ctx, load{requestClients, 1, phase.ofTop * r.noted[rateAlone]}, r.duration)
			return err
		})
		if phase.noise.clients > 0 {
			both.Go(func() (err error) {
				other, err = phase.noisy.run(ctx, phase.noise, r.duration)
				return err
			})
		}
		if err := both.Wait(); err != nil {
			return err
		}
		r.note(phase.measure, own.written)
		if phase.noise == flood {
			r.note(floodOffered, other.sent/quota)
			r.note(floodWritten, other.written/quota)
		}
	}
	return nil
}
