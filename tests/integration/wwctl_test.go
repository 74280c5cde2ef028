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

type ran struct {
	status         int
	stdout, stderr string
}

func (b bed) wwctl(t *testing.T, stdin string, args ...string) ran {
	var stdout, stderr bytes.Buffer
	root := cli.Wwctl()
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append(args, "--endpoint", strings.Join(b.endpoints, ","), "--retry-for", longWait.String()))
	return ran{program.Run(t.Context(), root), stdout.String(), stderr.String()}
}

func (r ran) ok(t *testing.T) string {
	t.Helper()
	require.Zero(t, r.status, r.stderr)
	return r.stdout
}

func TestWwctlWritesAndReads(t *testing.T) {
	b := oneRange(t)
	feed := b.newWriter(t)
	require.Contains(t, b.wwctl(t, "", "-e", "DESCRIBE FEED "+feed).ok(t), "DESCRIBE: Feed "+feed)

	once := []string{"write", "--feed", feed, "--key", "k", "--payload", "one", "--request-id", uuid.NewString()}
	first := decoded[api.AppendResult](t, []byte(b.wwctl(t, "", once...).ok(t)))
	require.True(t, decoded[api.AppendResult](t, []byte(b.wwctl(t, "", once...).ok(t))).Deduplicated)
	b.wwctl(t, "two\r\n", "write", "--writer", feed, "--session-epoch", "1", "--key-base64", "AA==", "--payload-stdin", "--metadata", "m=AQ==", "--event-time-ns", "0").ok(t)

	require.Equal(t, "one\ntwo\r\n\n", b.wwctl(t, "", "read", "--feed", feed, "--payload-only").ok(t))
	page := decoded[api.Page](t, []byte(b.wwctl(t, "", "read", "--feed", feed, "--after", string(first.Cursor)).ok(t)))
	require.Equal(t, map[string][]byte{"m": {1}}, page.Records[0].Metadata)
	require.Zero(t, page.Records[0].EventTime)

	failed := b.wwctl(t, "", "read", "--feed", "no.such")
	require.Equal(t, 1, failed.status)
	require.Contains(t, failed.stderr, "resource not found: Feed no.such")
}

func TestWwctlTakesNoEmptyFlagForAMissingOne(t *testing.T) {
	b := oneRange(t)
	feed, store := b.newFeed(t), b.newStore(t, "").Name()
	for _, args := range [][]string{
		{"write", "--feed", feed, "--key", "k", "--payload-file", ""},
		{"write", "--feed", feed, "--key", "k", "--payload", "p", "--request-id", ""},
		{"write", "--feed", feed, "--lines", "--key-field", ""},
		{"store", "put", store, "k", "--payload-file", ""},
	} {
		require.Contains(t, b.wwctl(t, "a line", args...).stderr, args[len(args)-2]+" is empty")
	}
	require.Empty(t, b.all(t, feed))
	missing := b.wwctl(t, "", "store", "get", store, "k", "--json")
	require.Equal(t, 1, missing.status)
	require.False(t, decoded[api.LookedUp](t, []byte(missing.stdout)).Found)
}

func TestWwctlSplitsOnceUnderOneRequestID(t *testing.T) {
	b := oneRange(t)
	split := []string{"feed", "split", b.newFeed(t), "--json", "--request-id", uuid.NewString()}
	for range 2 {
		require.Equal(t, 2, decoded[api.Reshaped](t, []byte(b.wwctl(t, "", split...).ok(t))).Ranges)
	}
}

func TestAMetadataNameCannotSteerATerminal(t *testing.T) {
	b := oneRange(t)
	feed := b.newFeed(t)
	b.put(t, feed, api.Content{Key: []byte("k"), Metadata: map[string][]byte{"\u009b2J": nil}})
	require.Contains(t, b.wwctl(t, "", "read", "--feed", feed, "--all", "--json").ok(t), `"\u009b2J"`)
}

func TestLinesAreTheSameHoweverTheyWereSaved(t *testing.T) {
	b := oneRange(t)
	const one, two = `{"user":{"id":12345678901234567890},"at":"2026-01-02T03:04:05+01:00"}`, `{"user":{"id":"é"},"at":1767319445.5}`
	utf16 := "\xff\xfe"
	for _, r := range one + "\r\n" + two + "\r\n" {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	for _, input := range []string{one + "\n" + two + "\n", "\uFEFF" + one + "\r\n\r\n \t\r\n" + two, one + "\r" + two + "\r", utf16} {
		feed := b.newFeed(t)
		b.wwctl(t, input, "write", "--feed", feed, "--lines", "--key-field", "user.id", "--time-field", "$.at").ok(t)
		records := b.all(t, feed)
		require.Equal(t, one+" "+two, payloads(records))
		require.Equal(t, []string{"12345678901234567890", "é"}, []string{string(records[0].Key), string(records[1].Key)})
		require.Equal(t, time.Date(2026, 1, 2, 2, 4, 5, 0, time.UTC), records[0].EventTime.Time())
		require.Equal(t, time.Date(2026, 1, 2, 2, 4, 5, 5e8, time.UTC), records[1].EventTime.Time())
	}
}

func TestABadLineStopsTheWriteAndSaysWhere(t *testing.T) {
	b := oneRange(t)
	for line, cause := range map[string]string{
		`{"id":1,`:                            "is not JSON",
		`{"at":1767319445}`:                   `there is no field "id"`,
		`{"id":null,"at":1767319445}`:         `the field "id" holds null`,
		`{"id":1,"at":"01/02/2026"}`:          "not a time with a zone",
		`{"id":1,"at":"2026-01-02 03:04:05"}`: "not a time with a zone",
		`{"id":1,"at":20260102}`:              "--time-unit",
	} {
		feed := b.newFeed(t)
		const good = `{"id":1,"at":1767319445000}`
		failed := b.wwctl(t, good+"\n\n"+line+"\n"+good, "write", "--feed", feed, "--lines", "--key-field", "id", "--time-field", "at")
		require.Equal(t, 1, failed.status)
		require.Contains(t, failed.stderr, "line 3: ")
		require.Contains(t, failed.stderr, cause)
		require.Equal(t, good, payloads(b.all(t, feed)))
	}
}

func TestBenchCountsWhatTheFeedHolds(t *testing.T) {
	b := oneRange(t)
	feed := fmt.Sprintf("bench%d.load", names.Add(1))
	run := func(kind string) workload.Result {
		return decoded[workload.Result](t, []byte(b.wwctl(t, "", "bench", kind, "--feed", feed, "--size", "100", "--duration", "50ms", "--json").ok(t)))
	}
	written := run("write").Records + run("latency").Records
	require.Positive(t, written)
	require.Equal(t, written, run("read").Records)
}

func TestWwctlFollowsFromWhereItIsToldUntilTheSeal(t *testing.T) {
	b := oneRange(t)
	feed := b.newFeed(t)
	b.wwctl(t, "a\nb\nc\n", "write", "--feed", feed, "--lines").ok(t)
	read := func(args ...string) ran {
		return b.wwctl(t, "", append([]string{"read", "--feed", feed, "--payload-only"}, args...)...)
	}
	require.Equal(t, "a\nb\n", read("--follow", "--limit", "2").ok(t))
	require.Equal(t, "a\nb\nc\n", read("--since", "10m").ok(t))
	require.Equal(t, "b\nc\n", read("--since", b.all(t, feed)[1].IngestTime.Time().Format(time.RFC3339Nano)).ok(t))

	b.wcl(t, "SEAL FEED %s", feed)
	require.Equal(t, ran{0, "a\nb\nc\n", feed + " is sealed: no record will follow\n"}, read("--follow"))
	require.Equal(t, "c\n", read("--follow", "--tail", "--limit", "1").ok(t))
	require.Empty(t, read("--follow", "--new-only").ok(t))
}

func TestWwctlIssuesAKeyThatWorksUntilItIsRevoked(t *testing.T) {
	b := oneRange(t)
	feed, name := b.newFeed(t), fmt.Sprint("ci", names.Add(1))
	b.wcl(t, "CREATE ROLE %[1]s; GRANT READ ON NAMESPACE %[2]s TO ROLE %[1]s", name, feed)
	issued := b.wwctl(t, "", "key", "issue", name, "--role", name, "--expires-in", "30d")
	secret := strings.TrimSuffix(issued.ok(t), "\n")
	require.NotContains(t, issued.stderr, secret)
	b.wwctl(t, "", "read", "--feed", feed, "--api-key", secret).ok(t)

	listed := b.wwctl(t, "", "key", "list").ok(t)
	require.Regexp(t, name+` +active .* `+api.KeyDigest(secret)[:16], listed)
	require.NotContains(t, listed, secret)
	b.wwctl(t, "", "key", "revoke", name).ok(t)
	require.Equal(t, 1, b.wwctl(t, "", "read", "--feed", feed, "--api-key", secret).status)
}
