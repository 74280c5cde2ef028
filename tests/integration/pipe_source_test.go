package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func (d testDomain) awaitWritten(pipe string, records uint64) {
	d.t.Helper()
	d.await(pipe, func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Written >= records })
}

func TestAPipeLeavesAMemberItsKeysUntilItsLeaseEnds(t *testing.T) {
	t.Parallel()
	d := oneRange(t).newDomain(t, "CREATE SUBSCRIPTION @.s FROM @.in")
	hold := func(key string) (*client.Lease, api.MemberPage) {
		d.send(key, key+"1")
		lease := must(must(d.Join(t.Context(), d.name("@.s")))(t).Claim(t.Context(), time.Minute))(t)
		page := must(lease.Fetch(t.Context(), 1, time.Second))(t)
		require.Equal(t, key+"1", payloads(page.Records))
		return lease, page
	}
	acks, page := hold("a")
	givesBack, _ := hold("b")
	d.run("CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out")
	d.putAll(t, d.name("@.in"), "a2 b2 c1")
	d.awaitWritten("@.p", 1)
	require.Equal(t, "c1", payloads(d.read("@.out")))

	require.NoError(t, acks.Ack(t.Context(), page))
	d.awaitWritten("@.p", 2)
	require.Equal(t, "c1 a2", payloads(d.read("@.out")))

	require.NoError(t, givesBack.AckFirst(t.Context(), api.MemberPage{}, 0))
	d.catchUp("@.p")

	// No call tells the Pipe when the lease of a member that has died runs out.
	d.run("PAUSE PIPE @.p")
	d.send("d", "d1")
	brief := must(must(d.Join(t.Context(), d.name("@.s")))(t).Claim(t.Context(), 2*time.Second))(t)
	require.Equal(t, "d1", payloads(must(brief.Fetch(t.Context(), 1, time.Second))(t).Records))
	d.run("RESUME PIPE @.p")
	require.Equal(t, api.PipeCounts{Consumed: 5, Used: 5, Written: 5}, d.catchUp("@.p"))
	require.Equal(t, "c1 a2 b1 b2 d1", payloads(d.read("@.out")))
}

func TestAPipeAndMembersThatRaceGetEachRecordOnce(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE SUBSCRIPTION @.s FROM @.in")
	sent := d.putNumbered(t, d.name("@.in"), 0, 100)
	var members []testConsumer
	for range 3 {
		members = append(members, d.consume(t, client.ConsumerConfig{Subscription: d.name("@.s"), PageSize: 2}, nil))
	}
	// The Pipe comes while the members are in the backlog, and then all wait for the same records.
	d.run("CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out")
	sent = append(sent, d.putNumbered(t, d.name("@.in"), len(sent), 50)...)
	d.catchUp("@.p")
	got := strings.Fields(payloads(d.read("@.out")))
	for _, member := range members {
		member.stop()
		require.Empty(t, member.failures)
		got = append(got, strings.Fields(member.take(len(member.handled)))...)
	}
	require.ElementsMatch(t, sent, got)
}

func TestAPipeThatExpiryOvertakesGoesOnAndCountsTheGap(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t,
		"CREATE PIPE @.p FROM FEED @.in TO FEED @.out; CREATE PIPE @.w FROM FEED @.in WINDOW 1h COUNT")
	both := func() [2]api.PipeCounts { return [2]api.PipeCounts{d.catchUp("@.p"), d.catchUp("@.w")} }
	expireAll := func() {
		d.run("SET HISTORY POLICY ON FEED @.in EXPIRE AFTER 1ms")
		eventually(t, func() error {
			if page, err := d.Fetch(t.Context(), api.Fetch{Feed: d.name("@.in")}); err != nil || len(page.Records) > 0 {
				return errors.Join(err, errors.New("not all has expired"))
			}
			return nil
		})
		d.run("DROP HISTORY POLICY ON FEED @.in")
	}
	both()
	// The first gap comes before the Pipes have had any record.
	for n := uint64(1); n <= 2; n++ {
		d.run("PAUSE PIPE @.p; PAUSE PIPE @.w")
		d.putAll(t, d.name("@.in"), "a b c")
		expireAll()
		d.send("k", fmt.Sprint(n))
		d.run("RESUME PIPE @.p; RESUME PIPE @.w")
		require.Equal(t, [2]api.PipeCounts{
			{Consumed: n, Used: n, Written: n, Gaps: n}, {Consumed: n, Used: n, Gaps: n},
		}, both())
	}

	// What a Pipe has read, or what went before it was made, is no loss to it.
	expireAll()
	d.run("CREATE PIPE @.late FROM FEED @.in TO FEED @.bad")
	d.move("@.p")
	d.send("k", "3")
	require.Equal(t, [2]api.PipeCounts{
		{Consumed: 3, Used: 3, Written: 3, Gaps: 2}, {Consumed: 3, Used: 3, Gaps: 2},
	}, both())
	require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Written: 1}, d.catchUp("@.late"))
	require.Equal(t, "1 2 3", payloads(d.read("@.out")))
}
