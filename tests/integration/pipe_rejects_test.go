package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestRejectsAreListedAndRetriedThroughAMendedDefinition(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE PIPE @.p FROM FEED @.in TO FEED @.out SELECT 'int(payload.n)'")
	name := d.name("@.p")
	require.Empty(t, d.wwctl(t, "", "pipe", "rejects", name).ok(t))
	d.send("k", `{"n":1}`, `{"n":"?","m":2}`)
	// This one has no room for its reason.
	marked := api.Content{Key: []byte("l"), Payload: []byte("\x1bjunk")}
	marked.Metadata = map[string][]byte{api.RejectReason: []byte("its own")}
	d.put(t, d.name("@.in"), marked)
	d.catchUp("@.p")
	require.Regexp(t, name+` +forward +running +0 +3 +1 +0 +0 +2 `, d.wwctl(t, "", "pipe", "list").ok(t))
	listed := d.wwctl(t, "", "pipe", "rejects", name).ok(t)
	require.Contains(t, listed, `"m":2}`+"\n  unreadable at "+string(d.read("@.in")[1].Cursor)+": SELECT failed")
	require.NotContains(t, listed, "\x1b")

	mended := client.FromFeed(d.name("@.in")).OrReplace().Select("payload.m").Forward(d.name("@.out"))
	must(d.Pipe(name).Define(t.Context(), mended))(t)
	require.Contains(t, d.wwctl(t, "", "pipe", "retry", name).ok(t), "has retried its rejects, and has 1 left")
	require.EqualValues(t, 2, must(d.Pipe(name).Describe(t.Context()))(t).Counts.Retried)
	require.Equal(t, "1 2", payloads(d.read("@.out")))
	var left []client.Reject
	for reject, err := range d.Pipe(name).Rejects(t.Context()) {
		require.NoError(t, err)
		left = append(left, reject)
	}
	require.Len(t, left, 1)
	require.Equal(t, d.read("@.in")[2].Cursor, left[0].SourceCursor)
	require.Equal(t, marked.Metadata, left[0].Record.Metadata)

	d.run("DROP PIPE @.p")
	require.Len(t, d.read("@.p.rejects"), 5, "both were rejected, and one of them twice, each time after a note")
}

func TestAReplacedPipeLeavesASealedOutputWithEachRecordOnce(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE FEED @.last; CREATE PIPE @.p FROM FEED @.in TO FEED @.out")
	d.send("k", "1")
	d.catchUp("@.p")
	d.run("SEAL FEED @.out; CREATE OR REPLACE PIPE @.p FROM FEED @.in TO FEED @.bad")
	d.send("k", "2")
	d.catchUp("@.p")

	d.run("SEAL FEED @.bad")
	d.send("k", "3", "4")
	d.await("@.p", func(now api.Pipe) bool { return strings.Contains(now.Problem, "sealed") })
	d.run("CREATE OR REPLACE PIPE @.p FROM FEED @.in TO FEED @.last")
	d.catchUp("@.p")
	d.move("@.p")
	d.send("k", "5")
	require.Equal(t, api.PipeCounts{Consumed: 5, Used: 5, Written: 5}, d.catchUp("@.p"))
	for feed, want := range map[string]string{"@.out": "1", "@.bad": "2", "@.last": "3 4 5"} {
		require.Equal(t, want, payloads(d.read(feed)), feed)
	}
}
