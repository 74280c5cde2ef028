package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestDuplicatesAreKnownAcrossAMove(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "")
	plan := client.FromFeed(d.name("@.in")).Deduplicate(api.JSONField("id"), time.Hour).Forward(d.name("@.out"))
	_, err := d.Pipe(d.name("@.p")).Define(t.Context(), plan)
	require.NoError(t, err)
	d.send("k", `{"id":4}`, `{}`)
	d.catchUp("@.p")
	d.move("@.p")
	d.send("k", `{"id":4.0}`, `{}`, `{"id":"4"}`)
	require.Equal(t, api.PipeCounts{Consumed: 5, Used: 4, Filtered: 1, Written: 4}, d.catchUp("@.p"))
	require.Equal(t, `{"id":4} {} {} {"id":"4"}`, payloads(d.read("@.out")))
}

func TestAJoinWaitsThroughAMoveAndARename(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE FEED @.pay")
	pay := func(feed, payload string) { d.put(t, d.name(feed), content("p", payload)) }
	pay("@.pay", `{"order":1,"sum":5,"at":"2019-03-10T10:00:00Z"}`)
	d.run(`CREATE PIPE @.p FROM FEED @.in TIME JSON at JOIN FEED @.pay ON JSON id = JSON order WITHIN 1h GRACE 100ms
		MISS QUARANTINE @.bad SELECT '[payload.id, row.sum]' TO FEED @.out`)
	const unpaid = `{"id":3,"at":"2019-03-10T10:00:00Z"}`
	d.send("k", `{"id":1,"at":"2019-03-10T11:00:00Z"}`, `{"id":2,"at":"2019-03-10T10:00:00Z"}`, unpaid)
	require.Equal(t, api.PipeCounts{Consumed: 4, Used: 4, Waiting: 2, Written: 1}, d.catchUp("@.p"))

	d.requireRefused("DROP FEED @.pay", "Pipe")
	d.run("PAUSE PIPE @.p; RENAME FEED @.pay TO @.paid")
	d.move("@.p")
	pay("@.paid", `{"order":2.0,"sum":6,"at":"2019-03-10T10:30:00Z"}`)
	pay("@.paid", `{"order":3,"sum":7,"at":"2019-03-10T11:00:01Z"}`)
	paused := d.await("@.p", func(now api.Pipe) bool { return now.State == api.PipeResting && *now.Lag == 2 })
	require.Equal(t, d.name("@.paid"), paused.JoinFeed)

	d.run("SEAL FEED @.paid; RESUME PIPE @.p")
	d.await("@.p", func(now api.Pipe) bool { return now.Counts != nil && now.Counts.Missed == 1 })
	require.Equal(t, "[1,5] [2,6]", payloads(d.read("@.out")))
	require.Equal(t, unpaid, payloads(d.read("@.bad")))
	d.run("DROP PIPE @.p; DROP FEED @.paid")
}

func TestViewsStayRightWhenTheChangelogLeavesThemBehind(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "DEFINE STATESTORE @.trips CHANGELOG BYTES 1024")
	trips := d.textStore(d.name("@.trips"))
	put := func(key, city string, fare int) {
		row := fmt.Sprintf(`{"city":%q,"fare":%d,"note":%q}`, city, fare, strings.Repeat("x", 4000))
		_, err := trips.Put(t.Context(), key, row)
		require.NoError(t, err)
	}
	rowsOf := func(pipe string) (rows []string) {
		d.catchUp("@.cities")
		d.catchUp(pipe)
		for _, row := range collect(t, d.textStore(d.name(pipe)).All(t.Context())) {
			rows = append(rows, row.Value)
		}
		return rows
	}
	put("a", "Oslo", 5)
	put("b", "Rome", 7)
	const cities = "PIPE @.cities FROM STATESTORE @.trips BY city = JSON city COMPUTE fares = SUM JSON fare"
	d.run("CREATE " + cities + `;
		CREATE PIPE @.best FROM STATESTORE @.cities COMPUTE most = MAX JSON fares;
		CREATE PIPE @.copy FROM STATESTORE @.trips SELECT 'payload.fare' TO FEED @.out`)
	require.Equal(t, []string{`{"most":7}`}, rowsOf("@.best"))
	d.move("@.cities")
	put("b", "Oslo", 1)
	require.Equal(t, []string{`{"city":"Oslo","fares":6}`}, rowsOf("@.cities"))
	d.catchUp("@.copy")

	d.run("PAUSE PIPE @.cities; PAUSE PIPE @.copy")
	_, err := trips.Delete(t.Context(), "a")
	require.NoError(t, err)
	for fare := range 6 {
		put("c", "Bern", fare)
	}
	d.run("RESUME PIPE @.cities; RESUME PIPE @.copy")
	require.Equal(t, []string{`{"most":5}`}, rowsOf("@.best"))
	require.EqualValues(t, 5, d.catchUp("@.copy").Consumed, "it has read two rows again, and not seven changes")
	var ofA []api.Record
	for _, record := range d.read("@.out") {
		if string(record.Key) == "a" {
			ofA = append(ofA, record)
		}
	}
	require.Len(t, ofA, 2)
	require.Equal(t, "true", string(ofA[1].Metadata[api.Tombstone]))

	d.run("CREATE OR REPLACE " + cities + " WHERE 'payload.fare < 5'")
	require.Equal(t, []string{`{"city":"Oslo","fares":1}`}, rowsOf("@.cities"))
	d.run("ALTER STATESTORE @.trips SET EXPIRE 1s")
	eventually(t, func() error { return errUnless(len(rowsOf("@.cities")) == 0, "expired rows are still counted") })
	d.requireRefused("DROP STATESTORE @.trips", "Pipe")
	d.run("DROP PIPE @.best; DROP PIPE @.cities; DROP PIPE @.copy; DROP STATESTORE @.trips")
}
