package totals

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

func (r *rig) sendPayloads(payloads ...string) {
	for _, payload := range payloads {
		r.read(r.write(event{key: "k", payload: payload})...)
	}
}

func TestARowIsReadableAndSoIsItsKey(t *testing.T) {
	r := newRig(t, `WINDOW 1d ZONE 'America/New_York' BY borough = JSON borough, payment = JSON payment
		COMPUTE trips = COUNT, fares = SUM JSON fare, longest = MAX JSON miles, drivers = DISTINCT JSON driver
		EMIT TO FEED a.out`)
	at := instant("2019-03-10T12:00:00Z")
	r.read(r.write(
		event{at: at, key: "k", payload: `{"borough":"Queens","payment":"cash","fare":700,"miles":18.2,"driver":7}`},
		event{at: at, key: "k", payload: `{"borough":"Queens","payment":"cash","fare":"12.50","driver":7.0}`},
	)...)
	const row = `{"borough":"Queens","payment":"cash","window_start":"2019-03-10T00:00:00-05:00",` +
		`"window_end":"2019-03-11T00:00:00-04:00","trips":2,"fares":712.50,"longest":18.2,"drivers":1}`
	require.Equal(t, []string{row}, r.payloads())
	require.Equal(t, "Queens/cash/2019-03-10T00:00:00-05:00", string(r.emitted[0].Key))
	require.Equal(t, row, string(r.emitted[0].Payload))
}

func TestGroupsThatDifferHaveKeysThatDiffer(t *testing.T) {
	r := newRig(t, "BY g = JSON g"+counted)
	r.sendPayloads(`{}`, `{"g":null}`, `{"g":"null"}`, `{"g":4}`, `{"g":4.0}`, `{"g":"4"}`, `{"g":"a/b"}`, `{"g":""}`)
	var keys []string
	for _, content := range r.emitted {
		keys = append(keys, string(content.Key))
	}
	require.Equal(t, `null null "null" 4 4 "4" "a/b" ""`, strings.Join(keys, " "))
	require.Contains(t, r.payloads(), `{"g":null,"n":2}`)
}

func TestARecordIsCountedWholeOrNotAtAll(t *testing.T) {
	r := newRig(t, "BY g = JSON g COMPUTE n = COUNT, d = DISTINCT JSON d, s = SUM JSON v LIMIT KEYS 2 LIMIT BYTES 900")
	r.sendPayloads(`{"g":1,"d":1,"v":1}`, `{"g":1,"d":2,"v":"many"}`, `{"g":2,"d":1}`, `{"g":3}`,
		`{"g":1,"d":3,"v":1}`, `{"g":1,"d":1,"v":1}`)
	require.Equal(t, []string{`{"g":1,"n":2,"d":1,"s":2}`, `{"g":2,"n":1,"d":1,"s":null}`}, r.payloads())
	require.Len(t, r.refused, 3)
	require.ErrorContains(t, r.refused[0], "many")
	require.Equal(t, []error{errKeyLimit, errByteLimit}, r.refused[1:])
}

const ranked = "COMPUTE min = MIN JSON v, max = MAX JSON v, top = TOP 2 JSON v"

func TestTextIsNeverTheGreatestOfNumbers(t *testing.T) {
	for _, c := range []struct {
		values, want string
		refused      int
	}{
		{`18.2 "n/a" "" true "9.5"`, `{"min":9.5,"max":18.2,"top":[18.2,9.5]}`, 2},
		{`"n/a" false 18.2`, `{"min":18.2,"max":18.2,"top":[18.2]}`, 0},
		{`"25.0" 3 "100"`, `{"min":3,"max":100,"top":[100,25.0]}`, 0},
		{`"9" "10" "a"`, `{"min":"10","max":"a","top":["a","9"]}`, 0},
	} {
		r := newRig(t, ranked)
		for v := range strings.FieldsSeq(c.values) {
			r.sendPayloads(`{"v":` + v + `}`)
			r.restart()
		}
		require.Equal(t, []string{c.want}, r.payloads(), c.values)
		require.Len(t, r.refused, c.refused, c.values)
	}
}

func TestAViewRanksTextOnlyWhileItHasNoNumber(t *testing.T) {
	r := newRig(t, ranked)
	r.definition.View = true
	r.restart()
	r.sendPayloads(`{"v":"n/a"}`, `{"v":4}`, `{"v":true}`)
	require.Equal(t, []string{`{"min":4,"max":4,"top":[4]}`}, r.payloads())

	r.read(r.write(event{key: "k", payload: `{"v":4}`, removes: true})...)
	require.Equal(t, []string{`{"min":true,"max":"n/a","top":["n/a",true]}`}, r.payloads())
}

func TestTotalsOfNoRecordsHaveTheirOneRow(t *testing.T) {
	r := newRig(t, "COMPUTE n = COUNT, sum = SUM JSON v, kinds = DISTINCT JSON v EMIT TO FEED a.out")
	r.read()
	require.Equal(t, []string{`{"n":0,"sum":null,"kinds":0}`}, r.payloads())
	require.Empty(t, r.emitted)

	for _, want := range []string{`{"n":1,"sum":2,"kinds":1}`, `{"n":2,"sum":4,"kinds":1}`} {
		r.restart()
		r.sendPayloads(`{"v":2}`)
		require.Equal(t, []string{want}, r.payloads())
	}
	require.Len(t, r.emitted, 2)
}

func TestAViewThatIsMadeAgainShowsNoTotalsOfFewerRows(t *testing.T) {
	r := newRig(t, "BY g = JSON g COMPUTE n = COUNT")
	r.definition.View = true
	r.restart()
	r.sendPayloads(`{"g":1}`, `{"g":1}`, `{"g":2}`)
	before := r.payloads()

	r.begin(math.MaxInt)
	r.Hold(true)
	require.True(t, r.Reset(r))
	r.Flush(r)
	r.sendPayloads(`{"g":1}`)
	r.restart()
	r.sendPayloads(`{"g":1}`, `{"g":1}`)
	require.Equal(t, before, r.payloads())

	r.Hold(false)
	r.read()
	require.Equal(t, []string{`{"g":1,"n":3}`}, r.payloads())
}

func TestTheStateOfFormat1GoesOn(t *testing.T) {
	r := newRig(t, "WINDOW 10s WATERMARK 1s GRACE 15s BY JSON g SUM JSON v EMIT TO FEED a.out")
	old := func(number int64, revision uint64, amount string) journal.Change {
		row := pane.Row{Group: pane.Group(pane.AppendGroup(nil, api.TextValue("oslo"))), Pane: number, Count: 2}
		row.Amount = amount
		value := wire.Encoder{}.Uvarint(revision).Bytes(row.Payload())
		return journal.Change{Part: journal.Panes, Key: row.Key(), Value: value}
	}
	r.journal = [][]journal.Change{{old(2, 1, "1.5"), old(3, 0, "-0.25")}}
	r.restart()
	r.begin(math.MaxInt)
	stamp := order.Stamp(present)
	r.Upgrade(journal.Time{Clock: stamp, Heard: stamp, Newest: 35 * second, Watermark: 34 * second})
	r.Flush(r)

	for _, at := range []int64{5, 25, 36, 60} {
		r.read(r.write(event{at: at * second, key: "k", payload: `{"g":"oslo","v":1}`})...)
		r.restart()
	}
	require.Equal(t, 1, r.late(), "the first window was emitted and forgotten")
	require.Len(t, r.emitted, 2)
	require.Regexp(t, `"pane":2,.*"count":3,"sum":"2.5",.*"revision":2`, string(r.emitted[0].Payload))
	require.Regexp(t, `"pane":3,.*"count":3,"sum":"0.75",.*"revision":1`, string(r.emitted[1].Payload))
}

func TestTheStateKeepsItsEncoding(t *testing.T) {
	r := newRig(t, `SESSION 10s WATERMARK 1h BY g = JSON g
		COMPUTE s = AVG JSON v, t = TOP 2 JSON g, f = FIRST JSON at AS TIMESTAMP, d = DISTINCT JSON v`)
	for _, at := range []int64{1, 20, 10} {
		payload := fmt.Sprintf(`{"g":"oslo","v":%d.50,"at":"2020-01-01T00:00:00Z"}`, at)
		r.read(r.write(event{at: at * second, key: "k", payload: payload})...)
	}
	var encoded wire.Encoder
	for _, c := range slices.Concat(r.journal...) {
		encoded = encoded.Blob(c.Key).Blob(c.Value)
	}
	storedtest.Bytes(t, "cells", encoded)
}

// fill gives a rig so many groups, and lets go of all but the Totals.
func fill(t *testing.T, groups int) *rig {
	r := newRig(t, "WINDOW 1h WATERMARK 1m BY k = KEY COMPUTE n = COUNT, s = SUM JSON v, d = DISTINCT JSON v")
	events := make([]event, groups)
	for i := range events {
		events[i] = event{key: fmt.Sprint(i), payload: `{"v":1}`}
	}
	r.read(r.write(events...)...)
	r.journal, r.used, r.rows = nil, nil, map[string]string{}
	return r
}

func TestTenTimesTheGroupsTakeAtMostTwelveTimesTheMemory(t *testing.T) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	held := func(groups int) float64 {
		before := heap()
		r := fill(t, groups)
		after := heap()
		_, charged := r.Size()
		t.Logf("%d groups: %.0f bytes each, charged %d", groups, (after-before)/float64(groups), charged/int64(groups))
		return after - before
	}
	require.Less(t, held(50_000), 12*held(5000))
}

func TestAStepWritesOnlyWhatItChanged(t *testing.T) {
	r := fill(t, 1000)
	r.read(r.write(event{key: "7", payload: `{"v":2}`})...)
	r.wait(time.Second)
	require.Len(t, r.rows, 1)
	require.Len(t, slices.Concat(r.journal...), 4, "a row, a member, the head and a Feed")
}
