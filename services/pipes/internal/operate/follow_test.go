package operate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// taggedRow is unreadable if its Fare is text.
type taggedRow struct {
	Tags []string `json:"tags"`
	Fare any      `json:"fare"`
}

// changingStore makes random changes to its rows, and gives them to a Pipe.
type changingStore struct {
	*roughRun
	rows map[string]taggedRow
}

func (s changingStore) payload(key string) []byte {
	row, there := s.rows[key]
	if !there {
		return nil
	}
	payload, _ := json.Marshal(row)
	return payload
}

func (s changingStore) change() api.Change {
	key := fmt.Sprint("row", s.random.IntN(12))
	c := api.Change{Kind: api.ChangeUpdate, Key: []byte(key), Previous: s.payload(key), IngestTime: api.Nanos(today)}
	row := taggedRow{Tags: []string{}, Fare: s.random.IntN(20)}
	for _, tag := range s.random.Perm(5)[:s.random.IntN(3)] {
		row.Tags = append(row.Tags, fmt.Sprint("tag", tag))
	}
	switch choice := s.random.IntN(40); {
	case choice == 0:
		clear(s.rows)
		return api.Change{Kind: api.ChangeClear}
	case c.Previous == nil:
		c.Kind = api.ChangeInsert
	case choice < 10:
		delete(s.rows, key)
		c.Kind = api.ChangeDelete
		return c
	case choice < 15:
		row.Fare = "free"
	}
	s.rows[key] = row
	c.Payload = s.payload(key)
	return c
}

func (s changingStore) give(page api.ChangePage) {
	s.work(Changes(firstFeed, page, s.at.Following), 0)
}

// readAgain loses some changes, and gives the rows. The Pipe's table stays as it is meanwhile.
func (s changingStore) readAgain() {
	for range 10 {
		s.change()
	}
	before := maps.Clone(s.table)
	s.work(BeginReading(firstFeed), 0)
	for _, key := range slices.Sorted(maps.Keys(s.rows)) {
		row := api.Change{Kind: api.ChangeSnapshot, Key: []byte(key), Payload: s.payload(key)}
		s.give(api.ChangePage{Changes: []api.Change{row}, InSnapshot: true})
	}
	require.Equal(s.t, before, s.table)
	s.give(api.ChangePage{})
}

// play checks the Pipe after each of many pages.
func (s changingStore) play(check func()) {
	for round := range 25 {
		var page api.ChangePage
		if round == 0 || s.random.IntN(8) == 0 {
			s.readAgain()
		}
		for range s.random.IntN(8) {
			page.Changes = append(page.Changes, s.change())
		}
		s.give(page)
		check()
	}
}

// wanted lists the fares of 5 or more under each tag, by row.
func (s changingStore) wanted() map[string]map[string]int {
	fares := map[string]map[string]int{}
	for key, row := range s.rows {
		for _, tag := range row.Tags {
			if fare, ok := row.Fare.(int); ok && fare >= 5 {
				if fares[tag] == nil {
					fares[tag] = map[string]int{}
				}
				fares[tag][key] = fare
			}
		}
	}
	return fares
}

// latest is what a store of the output Feed would hold.
func (s changingStore) latest() map[string]string {
	rows := map[string]string{}
	for _, out := range s.written[journal.Output] {
		rows[string(out.Key)] = string(out.Payload)
		if out.Metadata[api.Tombstone] != nil {
			delete(rows, string(out.Key))
		}
	}
	return rows
}

const (
	faresByTag = `FROM STATESTORE a.s WHERE 'payload.fare + 0 >= 5' EACH 'payload.tags' `
	tagTotals  = `SELECT '{"tag": item, "fare": payload.fare}' BY tag = JSON tag ` +
		`COMPUTE n = COUNT, sum = SUM JSON fare, max = MAX JSON fare, kinds = DISTINCT JSON fare `
)

func TestAViewEqualsGroupByOverItsStore(t *testing.T) {
	forSeeds(t, 30, func(t *testing.T, seed uint64) {
		s := changingStore{newRoughRun(t, seed, faresByTag+tagTotals+"EMIT TO FEED a.out"), map[string]taggedRow{}}
		s.play(func() {
			want := map[string]string{}
			for tag, byRow := range s.wanted() {
				fares, sum := slices.Sorted(maps.Values(byRow)), 0
				for _, fare := range fares {
					sum += fare
				}
				want[tag] = fmt.Sprintf(`{"tag":%q,"n":%d,"sum":%d,"max":%d,"kinds":%d}`,
					tag, len(byRow), sum, slices.Max(fares), len(slices.Compact(fares)))
			}
			require.Equal(t, want, s.table)
			require.Equal(t, want, s.latest())
		})
	})
}

func TestAViewDoesNotTakeBackARowThatALimitKeptOut(t *testing.T) {
	r := newRoughRun(t, 1, "FROM STATESTORE a.s COMPUTE n = COUNT, kinds = DISTINCT JSON v LIMIT BYTES 2000")
	s := changingStore{roughRun: r}
	s.work(BeginReading(firstFeed), 0)
	var inserts, deletes api.ChangePage
	for n := range 100 {
		key, row := fmt.Append(nil, n), fmt.Appendf(nil, `{"v":%d}`, n)
		inserts.Changes = append(inserts.Changes, api.Change{Kind: api.ChangeInsert, Key: key, Payload: row})
		deletes.Changes = append(deletes.Changes, api.Change{Kind: api.ChangeDelete, Key: key, Previous: row})
	}
	s.give(inserts)
	require.Positive(t, s.at.Counts.Refused)
	s.restart()
	s.give(api.ChangePage{Changes: deletes.Changes[3:]})
	require.Equal(t, map[string]string{"total": `{"n":3,"kinds":3}`}, s.table)
}

func TestAViewStopsBeforeItKeepsTrackOfTooManyRefusedRows(t *testing.T) {
	r := newRoughRun(t, 1, "FROM STATESTORE a.s BY k = JSON k COMPUTE n = COUNT LIMIT BYTES 1")
	r.work(BeginReading(firstFeed), 0)
	row := api.Change{Kind: api.ChangeInsert, Key: []byte("small"), Payload: []byte(`{"k":1}`)}
	r.work([]Input{changeInput(firstFeed, row)}, 0)
	require.NoError(t, r.chain.Stalled())

	r.chain.follower.(*view).setUncounted(string(make([]byte, maxUncountedBytes)), true)
	require.ErrorContains(t, r.chain.Stalled(), "at their limit")
	r.work(BeginReading(firstFeed), 0)
	require.NoError(t, r.chain.Stalled())
}

func TestAFeedFromAStoreLeavesNoOldRowLookingCurrent(t *testing.T) {
	forSeeds(t, 30, func(t *testing.T, seed uint64) {
		const rest = `SELECT 'payload.fare' KEY 'key + "/" + item' DELETE WHEN 'payload.fare == 7' TO FEED a.out`
		s := changingStore{newRoughRun(t, seed, faresByTag+rest), map[string]taggedRow{}}
		s.play(func() {
			want := map[string]string{}
			for tag, byRow := range s.wanted() {
				for key, fare := range byRow {
					if fare != 7 {
						want[key+"/"+tag] = fmt.Sprint(fare)
					}
				}
			}
			require.Equal(t, want, s.latest())
		})
	})
}
