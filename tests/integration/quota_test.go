package integration

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func (d testDomain) requireFinding(code api.FindingCode) {
	d.t.Helper()
	eventually(d.t, func() error {
		status, err := d.Status(d.t.Context(), 0)
		found := slices.ContainsFunc(status.Findings, func(f api.Finding) bool {
			return f.Code == code && f.Name == d.domain
		})
		return errors.Join(err, errUnless(found, "the findings are %+v", status.Findings))
	})
}

func putRow(store string, bytes int) api.Mutate {
	op := api.RowOp{Kind: api.PutRow, RowKey: api.RowKey{Key: []byte("k")}, Payload: make([]byte, bytes)}
	return api.Mutate{Store: store, Op: &op}
}

// These mostly wait, so they run side by side. They have a Riverbed of their own, since they change its status.
func TestQuotas(t *testing.T) {
	tc := startCluster(t, nil)
	for name, test := range map[string]func(*testing.T, testCluster){
		"past a rate the answer is 429 with a time to wait": testRateRefusals,
		"the client is slowed and loses nothing":            testClientUnderRates,
		"a full Domain still reads, deletes and drops":      testStoredBytes,
		"a Pipe is held to the quota of what it reads":      testPipeUnderRate,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, tc)
		})
	}
}

func testRateRefusals(t *testing.T, tc testCluster) {
	d := tc.newDomain(t, "DEFINE STATESTORE @.rows")
	team := tc.withRights(t, d.name("MANAGE ON NAMESPACE @.*"))
	tc.wwctl(t, "", "quota", "set", d.domain, "--write-bytes", "100", "--read-bytes", "100B").ok(t)
	once := must(client.New(client.Config{Endpoints: tc.endpoints[:1], APIKey: team.secret, RetryFor: -1}))(t)
	defer once.Close()

	store := d.name("@.rows")
	lookup := api.Lookup{StoreRead: api.StoreRead{Store: store}, RowKey: api.RowKey{Key: []byte("k")}}
	eventually(t, func() error {
		_, err := once.Lookup(t.Context(), lookup)
		return err
	})
	must(once.Mutate(t.Context(), putRow(store, 100_000)))(t)
	require.True(t, must(once.Lookup(t.Context(), lookup))(t).Found)
	_, byPut := once.Mutate(t.Context(), putRow(store, 1))
	_, byAppend := once.AppendToFeed(t.Context(), api.FeedAppend{Feed: d.name("@.in"), Content: content("k", "v")})
	_, byLookup := once.Lookup(t.Context(), lookup)
	_, byChanges := once.ReadChanges(t.Context(), api.ReadChanges{Store: store})
	for _, err := range []error{byPut, byAppend, byLookup, byChanges} {
		require.ErrorIs(t, err, api.RateLimited)
		require.Greater(t, api.AsError(err).RetryAfter, time.Minute)
	}

	// The refusal comes before the body is looked at.
	body := strings.NewReader("not JSON")
	target := tc.endpoints[0] + api.RouteWriterAppend
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, target, body))(t)
	request.Header.Set("Authorization", "Bearer "+team.secret)
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer answer.Body.Close()
	require.Equal(t, http.StatusTooManyRequests, answer.StatusCode)
	require.Regexp(t, `^\d{3,4}$`, answer.Header.Get("Retry-After"))
	require.False(t, answer.Close)

	eventually(t, func() error {
		use := must(clientOf(t, tc.endpoints[1]).DescribeDomain(t.Context(), d.domain))(t).QuotaUse
		return errUnless(use.WritesLimited && use.ReadsLimited && use.Feeds == 4, "another gateway sees %+v", use)
	})
	d.requireFinding(api.FoundQuotaLimiting)
	require.Regexp(t, `write_bytes +100 `, tc.wwctl(t, "", "quota", "show", d.domain).ok(t))
	require.ErrorIs(t, team.DropQuota(t.Context(), d.domain), api.Unauthorized)
	tc.wwctl(t, "", "quota", "drop", d.domain).ok(t)
	must(once.Mutate(t.Context(), putRow(store, 1)))(t)
}

func testClientUnderRates(t *testing.T, tc testCluster) {
	const rate, records = 100_000, 200
	d := tc.newDomain(t, "CREATE SUBSCRIPTION @.all FROM @.in")
	require.NoError(t, tc.SetQuota(t.Context(), d.domain, api.Quota{WriteBytes: rate, ReadBytes: 4 * rate}))
	consumer := tc.consume(t, client.ConsumerConfig{Subscription: d.name("@.all")}, nil)

	// The first record is eight seconds of the quota, so the stream ends with a wait that outlasts RetryFor.
	config := client.ProducerConfig{Feed: d.name("@.in"), BatchBytes: 10_000, RetryFor: 7 * time.Second}
	producer := tc.newProducer(t, config)
	for n := range int64(records) {
		m := numbered(n)
		if n == 0 {
			m.Payload = bytes.Repeat([]byte("0"), 8*rate)
		}
		must(producer.Send(t.Context(), m))(t)
	}
	eventually(t, func() error {
		use := must(tc.DescribeDomain(t.Context(), d.domain))(t).QuotaUse
		return errUnless(use.WritesLimited, "the stream is not held back: %+v", use)
	})
	ctx, cancel := context.WithTimeout(t.Context(), longWait)
	defer cancel()
	must(producer.Flush(ctx))(t)

	written := collect(t, tc.Records(ctx, api.StreamRead{Feed: d.name("@.in")}))
	require.Len(t, written, records)
	requireKeyOrder(t, written)
	handled := map[string]bool{}
	for range records {
		handled[receive(t, consumer.handled)] = true
	}
	require.Len(t, handled, records)
	require.Empty(t, consumer.failures)
}

func testStoredBytes(t *testing.T, tc testCluster) {
	d := tc.newDomain(t, `DEFINE STATESTORE @.rows; CREATE FEED @.big`)
	store := d.name("@.rows")
	must(tc.Mutate(t.Context(), putRow(store, 60_000)))(t)
	tc.put(t, d.name("@.big"), api.Content{Key: []byte("k"), Payload: make([]byte, 60_000)})
	d.run("SET QUOTA ON DOMAIN @ STORED BYTES 100000")
	small := api.FeedAppend{Feed: d.name("@.bad"), Content: content("k", "")}
	// Neither the rows nor the Feed would fill the Domain alone.
	for _, endpoint := range tc.endpoints {
		gateway := clientOf(t, endpoint)
		eventuallyFails(t, api.QuotaExceeded, func() error {
			_, err := gateway.AppendToFeed(t.Context(), small)
			return err
		})
	}
	_, err := tc.Mutate(t.Context(), putRow(store, 1))
	require.ErrorIs(t, err, api.QuotaExceeded)
	producer := tc.newProducer(t, client.ProducerConfig{Feed: d.name("@.in")})
	require.ErrorIs(t, sendNumbered(t.Context(), producer, 0, 1, false), api.QuotaExceeded)
	d.requireRefused("CREATE INDEX @.big.byn ON @.big FIELDS JSON n", "its quota is")
	d.requireFinding(api.FoundQuotaFull)

	require.Len(t, d.read("@.big"), 1)
	remove := api.RowOp{Kind: api.DeleteRow, RowKey: api.RowKey{Key: []byte("other")}}
	must(tc.Mutate(t.Context(), api.Mutate{Store: store, Op: &remove}))(t)
	d.run("DROP FEED @.big")
	eventually(t, func() error {
		_, err := tc.Mutate(t.Context(), putRow(store, 1))
		return err
	})
}

func testPipeUnderRate(t *testing.T, tc testCluster) {
	d := tc.newDomain(t, "SET QUOTA ON DOMAIN @ READ BYTES 10")
	d.send("k", strings.Repeat("x", 100_000), "held back")
	d.run("CREATE PIPE @.copy FROM FEED @.in TO FEED @.out")
	eventually(t, func() error {
		use := must(tc.DescribeDomain(t.Context(), d.domain))(t).QuotaUse
		return errUnless(use.ReadsLimited, "the Pipe is not held back: %+v", use)
	})
	d.await("@.copy", func(p api.Pipe) bool { return p.Counts != nil && p.Counts.Consumed == 1 })
	require.NoError(t, tc.DropQuota(t.Context(), d.domain))
	require.EqualValues(t, 2, d.catchUp("@.copy").Consumed)
}
