package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// testDomain is a Domain with the Feeds in, out and bad. In its scripts, @ stands for its name.
type testDomain struct {
	testCluster
	t      *testing.T
	domain string
}

func (tc testCluster) newDomain(t *testing.T, script string) testDomain {
	t.Helper()
	d := testDomain{tc, t, fmt.Sprint("d", names.Add(1))}
	d.run("CREATE DOMAIN @; CREATE FEED @.in; CREATE FEED @.out; CREATE FEED @.bad;" + script)
	return d
}

func (d testDomain) name(text string) string { return strings.ReplaceAll(text, "@", d.domain) }

func (d testDomain) run(script string) {
	d.t.Helper()
	d.wcl(d.t, "%s", d.name(script))
}

func (d testDomain) requireRefused(script, why string) {
	d.t.Helper()
	_, err := d.Execute(d.t.Context(), d.name(script))
	require.ErrorContains(d.t, err, why, script)
}

func (d testDomain) send(key string, payloads ...string) {
	d.t.Helper()
	for _, payload := range payloads {
		d.put(d.t, d.name("@.in"), content(key, payload))
	}
}

func (d testDomain) sendAt(at time.Time, payload string) {
	d.t.Helper()
	d.put(d.t, d.name("@.in"), api.Content{Key: []byte("k"), Payload: []byte(payload), EventTime: new(api.NanosOf(at))})
}

func (d testDomain) read(feed string) []api.Record { return d.readAll(d.t, d.name(feed)) }

// catchUp waits until a Pipe has processed all of its input.
func (d testDomain) catchUp(pipe string) api.PipeCounts {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), 3*time.Minute)
	defer cancel()
	last, err := d.Pipe(d.name(pipe)).CatchUp(ctx)
	require.NoError(d.t, err, "%+v", last.PipeProgress)
	return *last.Counts
}

func (d testDomain) await(pipe string, holds func(api.Pipe) bool) (now api.Pipe) {
	d.t.Helper()
	eventually(d.t, func() (err error) {
		now, err = d.Pipe(d.name(pipe)).Describe(d.t.Context())
		if err == nil && !holds(now) {
			progress, _ := json.Marshal(now.PipeProgress)
			err = fmt.Errorf("%s stands at %s", pipe, progress)
		}
		return err
	})
	return now
}

// move hands a Pipe to another worker.
func (d testDomain) move(pipe string) {
	d.t.Helper()
	owner := *d.await(pipe, func(now api.Pipe) bool { return now.ComputeOwner != nil }).ComputeOwner
	target := "node-1"
	if owner == target {
		target = "node-2"
	}
	d.run("MOVE PIPE COMPUTE " + pipe + " TO NODE " + target)
}
