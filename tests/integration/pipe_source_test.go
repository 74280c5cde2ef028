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

func (p plumbing) awaitWritten(pipe string, records uint64) {
	p.t.Helper()
	p.await(pipe, func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Written >= records })
}

func TestAPipeLeavesAMemberItsKeysUntilItsLeaseEnds(t *testing.T) {
	t.Parallel()
	p := oneRange(t).newPlumbing(t, "CREATE SUBSCRIPTION @.s FROM @.in")
	hold := func(key string) (*client.Lease, api.MemberPage) {
		p.send(key, key+"1")
		lease := yields(yields(p.Join(t.Context(), p.name("@.s")))(t).Claim(t.Context(), time.Minute))(t)
		page := yields(lease.Fetch(t.Context(), 1, time.Second))(t)
		require.Equal(t, key+"1", payloads(page.Records))
		return lease, page
	}
	acks, page := hold("a")
	givesBack, _ := hold("b")
	p.run("CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out")
	p.putAll(t, p.name("@.in"), "a2 b2 c1")
	p.awaitWritten("@.p", 1)
	require.Equal(t, "c1", payloads(p.read("@.out")))

	require.NoError(t, acks.Ack(t.Context(), page))
	p.awaitWritten("@.p", 2)
	require.Equal(t, "c1 a2", payloads(p.read("@.out")))

	require.NoError(t, givesBack.AckFirst(t.Context(), api.MemberPage{}, 0))
	p.catchUp("@.p")

	// No call tells the Pipe when the lease of a member that has died runs out.
	p.run("PAUSE PIPE @.p")
	p.send("d", "d1")
	brief := yields(yields(p.Join(t.Context(), p.name("@.s")))(t).Claim(t.Context(), 2*time.Second))(t)
	require.Equal(t, "d1", payloads(yields(brief.Fetch(t.Context(), 1, time.Second))(t).Records))
	p.run("RESUME PIPE @.p")
	require.Equal(t, api.PipeCounts{Consumed: 5, Written: 5}, p.catchUp("@.p"))
	require.Equal(t, "c1 a2 b1 b2 d1", payloads(p.read("@.out")))
}

func TestAPipeAndMembersThatRaceGetEachRecordOnce(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "CREATE SUBSCRIPTION @.s FROM @.in")
	sent := p.putNumbered(t, p.name("@.in"), 0, 100)
	var members []running
	for range 3 {
		members = append(members, p.consume(t, client.ConsumerConfig{Subscription: p.name("@.s"), PageSize: 2}, nil))
	}
	// The Pipe comes while the members are in the backlog, and then all wait for the same records.
	p.run("CREATE PIPE @.p FROM SUBSCRIPTION @.s TO FEED @.out")
	sent = append(sent, p.putNumbered(t, p.name("@.in"), len(sent), 50)...)
	p.catchUp("@.p")
	got := strings.Fields(payloads(p.read("@.out")))
	for _, member := range members {
		member.stop()
		require.Empty(t, member.failures)
		got = append(got, strings.Fields(member.take(len(member.handled)))...)
	}
	require.ElementsMatch(t, sent, got)
}

func TestAPipeThatExpiryOvertakesGoesOnAndCountsTheGap(t *testing.T) {
	t.Parallel()
	p := manyRanges(t).newPlumbing(t, "CREATE PIPE @.p FROM FEED @.in TO FEED @.out; CREATE PIPE @.w FROM FEED @.in WINDOW 1h COUNT")
	both := func() [2]api.PipeCounts { return [2]api.PipeCounts{p.catchUp("@.p"), p.catchUp("@.w")} }
	expireAll := func() {
		p.run("SET HISTORY POLICY ON FEED @.in EXPIRE AFTER 1ms")
		eventually(t, func() error {
			if page, err := p.Fetch(t.Context(), api.Fetch{Feed: p.name("@.in")}); err != nil || len(page.Records) > 0 {
				return errors.Join(err, errors.New("not all has expired"))
			}
			return nil
		})
		p.run("DROP HISTORY POLICY ON FEED @.in")
	}
	both()
	// The first gap comes before the Pipes have had any record.
	for n := uint64(1); n <= 2; n++ {
		p.run("PAUSE PIPE @.p; PAUSE PIPE @.w")
		p.putAll(t, p.name("@.in"), "a b c")
		expireAll()
		p.send("k", fmt.Sprint(n))
		p.run("RESUME PIPE @.p; RESUME PIPE @.w")
		require.Equal(t, [2]api.PipeCounts{{Consumed: n, Written: n, Gaps: n}, {Consumed: n, Gaps: n}}, both())
	}

	// What a Pipe has read, or what went before it was made, is no loss to it.
	expireAll()
	p.run("CREATE PIPE @.late FROM FEED @.in TO FEED @.bad")
	p.move("@.p")
	p.send("k", "3")
	require.Equal(t, [2]api.PipeCounts{{Consumed: 3, Written: 3, Gaps: 2}, {Consumed: 3, Gaps: 2}}, both())
	require.Equal(t, api.PipeCounts{Consumed: 1, Written: 1}, p.catchUp("@.late"))
	require.Equal(t, "1 2 3", payloads(p.read("@.out")))
}
