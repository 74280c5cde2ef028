package console

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func (tc testCluster) catchUp(t *testing.T, pipes ...string) {
	t.Helper()
	for _, name := range pipes {
		_, err := tc.Client.Pipe(name).CatchUp(t.Context())
		require.NoError(t, err)
	}
}

func totals(t *testing.T, tc testCluster, u user) {
	tc.Execute(t, `CREATE DOMAIN cab; CREATE FEED cab.trips; CREATE FEED cab.closed`)
	for _, trip := range [][3]string{
		{"2019-03-10T04:59:00Z", "<b>Bronx</b>", "9007199254740993.10"},
		{"2019-03-10T05:00:00Z", "Queens", "7.50"},
		{"2019-03-10T05:01:00Z", "Queens", "-10.00"},
		{"2019-03-10T05:02:00Z", "Queens", `"<i>free</i>"`},
		{"2019-03-10T07:00:00Z", "nowhere", "1"},
		{"2019-03-11T04:00:00Z", "Queens", "3"},
	} {
		tc.put(t, "cab.trips", "trip", fmt.Sprintf(`{"at":%q,"borough":%q,"fare":%s}`, trip[0], trip[1], trip[2]))
	}
	tc.Execute(t, `CREATE PIPE cab.daily FROM FEED cab.trips TIME JSON at WHERE 'payload.borough != "nowhere"'
			WINDOW 1d ZONE 'America/New_York' BY borough = JSON borough COMPUTE trips = COUNT, fares = SUM JSON fare;
		CREATE PIPE cab.ever FROM FEED cab.trips BY borough = JSON borough COMPUTE trips = COUNT;
		CREATE PIPE cab.open FROM FEED cab.trips TIME JSON at WINDOW 1h BY JSON borough SUM JSON fare;
		CREATE PIPE cab.emitting FROM FEED cab.trips TIME JSON at WINDOW 1h WATERMARK 1m IDLE 1d
			BY JSON borough SUM JSON fare EMIT TO FEED cab.closed`)
	tc.catchUp(t, "cab.daily", "cab.ever", "cab.open", "cab.emitting")

	u.visit("pipes?name=cab.daily")
	u.see("consumed 6 = used 4 + filtered 1 + missed 0 + rejected 1", "trips over time", "times in America/New_York",
		"Queens 2019-03-11 2019-03-12 1 3 Queens 2019-03-10 2019-03-11 2 -2.50 "+
			"<b>Bronx</b> 2019-03-09 2019-03-10 1 9,007,199,254,740,993.10")
	u.click("fares")
	u.see("fares over time")
	require.Equal(t, 2, valueOf[int](u, `document.querySelectorAll('.lines svg > g[class^=series]').length`))
	u.click("fares over time") // in the middle of the chart
	u.see("2019-03-10 <b>Bronx</b> – Queens -2.50")
	u.click("Sort by fares")
	u.see("740,993.10 Queens 2019-03-11")
	u.fill("Filter the groups", "que")
	u.see("2 rows", "!Bronx")

	u.click("Rejects")
	u.see("unreadable", `"fare":"<i>free</i>"`)
	u.click("trip")
	u.see("Reason", "not a number", "Source Cursor")

	u.visit("pipes?name=cab.ever")
	u.see("trips by group Queens 4 <b>Bronx</b> 1 nowhere 1")

	// The one has all its windows in its store, and the other all but the last in its Feed.
	for name, stored := range map[string]int64{"cab.open": 4, "cab.emitting": 1} {
		u.until(tc.hasRows(t, api.KindStateStore, name, stored))
		u.visit("pipes?name=" + name)
		u.see("4 rows", "sum of fare over time", "Queens 2019-03-11 04:00 2019-03-11 05:00 3 1",
			"Queens 2019-03-10 05:00 2019-03-10 06:00 -2.5 2", "05:00 9,007,199,254,740,993.1 1")
	}
}
