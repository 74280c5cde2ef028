package integration

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestComputeKeepsATableThatStoreCallsRead(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "")
	pipe := d.Pipe(d.name("@.daily"))
	plan := client.FromFeed(d.name("@.in")).Window(24*time.Hour).Zone("America/New_York").
		Group("zone", api.JSONField("zone")).Count("trips").Compute("fares", api.Sum, api.JSONField("fare")).
		Top("best", 2, api.JSONField("fare")).Percentile("median", 50, api.JSONField("fare"))
	must(pipe.Define(t.Context(), plan))(t)
	noon := time.Date(2019, 3, 10, 12, 0, 0, 0, time.UTC)
	d.sendAt(noon, `{"zone":4,"fare":12.50}`)
	d.sendAt(noon, `{"fare":1}`)
	d.catchUp("@.daily")
	d.move("@.daily")
	d.run("ALTER STATESTORE @.daily ADD KEY trips")
	d.sendAt(noon, `{"zone":4.0,"fare":7}`)
	d.catchUp("@.daily")

	const row = `{"zone":4,"window_start":"2019-03-10T00:00:00-05:00","window_end":"2019-03-11T00:00:00-04:00",` +
		`"trips":2,"fares":19.50,"best":[12.50,7],"median":9.75}`
	rows := collect(t, pipe.Totals(t.Context()))
	require.Len(t, rows, 2)
	require.Contains(t, rows, json.RawMessage(row))
	require.Equal(t, row+"\n", d.wwctl(t, "", "store", "get", pipe.Name, "4", "2019-03-10T05:00:00Z").ok(t))
	require.Contains(t, d.wwctl(t, "", "store", "scan", pipe.Name, "null", "--payload-only").ok(t), `"fares":1,`)
	require.Equal(t, row+"\n", d.wwctl(t, "", "store", "find", pipe.Name, "trips", "2", "--payload-only").ok(t))
	require.Regexp(t, `-04:00 +2 +19\.50`, d.wwctl(t, "", "pipe", "totals", pipe.Name).ok(t))
}

func TestAPipesTableIsExportedWholeOrWithAWarning(t *testing.T) {
	t.Parallel()
	d := manyRanges(t).newDomain(t, "CREATE PIPE @.p FROM FEED @.in COMPUTE n = COUNT")
	export := []string{"export", "-", "--store", d.name("@.p")}
	d.run("PAUSE PIPE @.p")
	d.wwctl(t, strings.Repeat("{}\n", 20_000), "write", "--feed", d.name("@.in"), "--lines").ok(t)
	require.Contains(t, d.wwctl(t, "", export...).stderr, "these totals lack records")
	d.run("RESUME PIPE @.p")
	require.Contains(t, d.wwctl(t, "", export...).ok(t), `"n":20000`)
}

func TestANewPipeReplacesNoTotalsWithThoseOfFewerRecords(t *testing.T) {
	t.Parallel()
	const define = "CREATE PIPE @.p FROM SUBSCRIPTION @.s TO STATESTORE @.kept COMPUTE n = COUNT EMIT TO FEED @.out"
	d := oneRange(t).newDomain(t, "CREATE SUBSCRIPTION @.s FROM @.in;"+define)
	d.send("k", "1", "2")
	d.catchUp("@.p")
	d.run("DROP PIPE @.p")
	d.requireRefused(define, "has rows")
	d.wwctl(t, "", "store", "clear", d.name("@.kept")).ok(t)
	d.wwctl(t, "", "write", "--feed", d.name("@.out"), "--key", "k", "--payload", "no result").ok(t)
	const closing = "CREATE PIPE @.q FROM SUBSCRIPTION @.s WINDOW 1h WATERMARK 1s COMPUTE n = COUNT EMIT TO FEED @.out"
	d.requireRefused(closing, "does not begin with its source's first")

	d.run("SEEK SUBSCRIPTION @.s TO BEGINNING")
	d.requireRefused(define, "emits its rows as they grow")
	d.run("CREATE PIPE @.again FROM FEED @.in WINDOW 1h WATERMARK 1s COMPUTE n = COUNT EMIT TO FEED @.out")
	d.run("CREATE PIPE @.p FROM SUBSCRIPTION @.s TO STATESTORE @.kept COMPUTE n = COUNT")
	d.send("k", "3")
	d.catchUp("@.p")
	require.Equal(t, `{"n":3}`+"\n", d.wwctl(t, "", "store", "get", d.name("@.kept"), "total").ok(t))
}
