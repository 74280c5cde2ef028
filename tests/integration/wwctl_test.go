package integration

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/cli"
	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
)

type cliResult struct {
	status         int
	stdout, stderr string
}

func (tc testCluster) wwctl(t *testing.T, stdin string, args ...string) cliResult {
	var stdout, stderr bytes.Buffer
	root := cli.Wwctl()
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append(args, "--endpoint", strings.Join(tc.endpoints, ","), "--retry-for", longWait.String()))
	return cliResult{program.Run(t.Context(), root), stdout.String(), stderr.String()}
}

func (r cliResult) ok(t *testing.T) string {
	t.Helper()
	require.Zero(t, r.status, r.stderr)
	return r.stdout
}

func TestWwctlWritesAndReads(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newWriter(t)
	require.Contains(t, tc.wwctl(t, "", "-e", "DESCRIBE FEED "+feed).ok(t), "DESCRIBE: Feed "+feed)

	once := []string{"write", "--feed", feed, "--key", "k", "--payload", "one", "--request-id", uuid.NewString()}
	first := decodeJSON[api.AppendResult](t, []byte(tc.wwctl(t, "", once...).ok(t)))
	require.True(t, decodeJSON[api.AppendResult](t, []byte(tc.wwctl(t, "", once...).ok(t))).Deduplicated)
	tc.wwctl(t, "two\r\n", "write", "--writer", feed, "--session-epoch", "1",
		"--key-base64", "AA==", "--payload-stdin", "--metadata", "m=AQ==", "--event-time-ns", "0").ok(t)

	require.Equal(t, "one\ntwo\r\n\n", tc.wwctl(t, "", "read", "--feed", feed, "--payload-only").ok(t))
	output := tc.wwctl(t, "", "read", "--feed", feed, "--after", string(first.Cursor)).ok(t)
	page := decodeJSON[api.Page](t, []byte(output))
	require.Equal(t, map[string][]byte{"m": {1}}, page.Records[0].Metadata)
	require.Zero(t, page.Records[0].EventTime)

	failed := tc.wwctl(t, "", "read", "--feed", "no.such")
	require.Equal(t, 1, failed.status)
	require.Contains(t, failed.stderr, "resource not found: Feed no.such")
}

func TestWwctlTakesNoEmptyFlagForAMissingOne(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	store := tc.newStore(t, "").Name()
	for _, args := range [][]string{
		{"write", "--feed", feed, "--key", "k", "--payload-file", ""},
		{"store", "put", store, "k", "--payload-file", ""},
	} {
		require.Contains(t, tc.wwctl(t, "a line", args...).stderr, args[len(args)-2]+" is empty")
	}
	require.Empty(t, tc.readAll(t, feed))
	missing := tc.wwctl(t, "", "store", "get", store, "k", "--json")
	require.Equal(t, 1, missing.status)
	require.False(t, decodeJSON[api.LookedUp](t, []byte(missing.stdout)).Found)
}

func TestWwctlSplitsOnceUnderOneRequestID(t *testing.T) {
	tc := oneRange(t)
	split := []string{"feed", "split", tc.newFeed(t), "--json", "--request-id", uuid.NewString()}
	for range 2 {
		require.Equal(t, 2, decodeJSON[api.Reshaped](t, []byte(tc.wwctl(t, "", split...).ok(t))).Ranges)
	}
}

func TestAMetadataNameCannotSendControlCodesToATerminal(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.put(t, feed, api.Content{Key: []byte("k"), Metadata: map[string][]byte{"\u009b2J": nil}})
	require.Contains(t, tc.wwctl(t, "", "read", "--feed", feed, "--all", "--json").ok(t), `"\u009b2J"`)
}

func TestLinesAreTheSameHoweverTheyWereSaved(t *testing.T) {
	tc := oneRange(t)
	const (
		one = `{"user":{"id":12345678901234567890},"at":"2026-01-02T03:04:05+01:00"}`
		two = `{"user":{"id":"é"},"at":1767319445.5}`
	)
	utf16 := "\xff\xfe"
	for _, r := range one + "\r\n" + two + "\r\n" {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	for _, input := range []string{
		one + "\n" + two + "\n",
		"\uFEFF" + one + "\r\n\r\n \t\r\n" + two,
		one + "\r" + two + "\r",
		utf16,
	} {
		feed := tc.newFeed(t)
		tc.wwctl(t, input, "write", "--feed", feed, "--lines", "--key-field", "user.id", "--time-field", "$.at").ok(t)
		records := tc.readAll(t, feed)
		require.Equal(t, one+" "+two, payloads(records))
		keys := []string{string(records[0].Key), string(records[1].Key)}
		require.Equal(t, []string{"12345678901234567890", "é"}, keys)
		require.Equal(t, time.Date(2026, 1, 2, 2, 4, 5, 0, time.UTC), records[0].EventTime.Time())
		require.Equal(t, time.Date(2026, 1, 2, 2, 4, 5, 5e8, time.UTC), records[1].EventTime.Time())
	}
}

func TestABadLineStopsTheWriteAndSaysWhere(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	const good, bad = `{"id":1,"at":1767319445000}`, `{"id":1,"at":"01/02/2026"}`
	input := good + "\n\n" + bad + "\n" + good
	failed := tc.wwctl(t, input, "write", "--feed", feed, "--lines", "--key-field", "id", "--time-field", "at")
	require.Equal(t, 1, failed.status)
	require.Contains(t, failed.stderr, "line 3: ")
	require.Contains(t, failed.stderr, `"01/02/2026" is not a time`)
	require.Equal(t, good, payloads(tc.readAll(t, feed)))
}

func TestBenchCountsWhatTheFeedHolds(t *testing.T) {
	tc := oneRange(t)
	feed := fmt.Sprintf("bench%d.load", names.Add(1))
	run := func(kind string) workload.Result {
		output := tc.wwctl(t, "", "bench", kind, "--feed", feed, "--size", "100", "--duration", "50ms", "--json").ok(t)
		return decodeJSON[workload.Result](t, []byte(output))
	}
	written := run("write").Records + run("latency").Records
	require.Positive(t, written)
	require.Equal(t, written, run("read").Records)
}

func TestWwctlFollowsFromWhereItIsToldUntilTheSeal(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.wwctl(t, "a\nb\nc\n", "write", "--feed", feed, "--lines").ok(t)
	read := func(args ...string) cliResult {
		return tc.wwctl(t, "", append([]string{"read", "--feed", feed, "--payload-only"}, args...)...)
	}
	require.Equal(t, "a\nb\n", read("--follow", "--limit", "2").ok(t))
	require.Equal(t, "a\nb\nc\n", read("--since", "10m").ok(t))
	require.Equal(t, "b\nc\n", read("--since", tc.readAll(t, feed)[1].IngestTime.Time().Format(time.RFC3339Nano)).ok(t))

	tc.wcl(t, "SEAL FEED %s", feed)
	require.Equal(t, cliResult{0, "a\nb\nc\n", feed + " is sealed: no record will follow\n"}, read("--follow"))
	require.Equal(t, "c\n", read("--follow", "--tail", "--limit", "1").ok(t))
	require.Empty(t, read("--follow", "--new-only").ok(t))
}

func TestWwctlIssuesAKeyThatWorksUntilItIsRevoked(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	name := fmt.Sprint("ci", names.Add(1))
	tc.wcl(t, "CREATE ROLE %[1]s; GRANT READ ON NAMESPACE %[2]s TO ROLE %[1]s", name, feed)
	issued := tc.wwctl(t, "", "key", "issue", name, "--role", name, "--expires-in", "30d")
	secret := strings.TrimSuffix(issued.ok(t), "\n")
	require.NotContains(t, issued.stderr, secret)
	tc.wwctl(t, "", "read", "--feed", feed, "--api-key", secret).ok(t)

	listed := tc.wwctl(t, "", "key", "list").ok(t)
	require.Regexp(t, name+` +active .* `+api.KeyDigest(secret)[:16], listed)
	require.NotContains(t, listed, secret)
	tc.wwctl(t, "", "key", "revoke", name).ok(t)
	require.Equal(t, 1, tc.wwctl(t, "", "read", "--feed", feed, "--api-key", secret).status)
}
