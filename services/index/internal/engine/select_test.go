package engine

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (n *node) pageOf(selection indexrpc.Selection) indexrpc.RowPage {
	q := indexrpc.RowQuery{Selections: []indexrpc.Selection{selection}, MaxBytes: 1 << 20}
	pages, err := n.Select(q, func(int) error { return nil })
	require.NoError(n, err)
	return pages[0]
}

// allPages gives the keys and the count of a selection's pages together.
func (n *node) allPages(selection indexrpc.Selection) (keys []string, count int) {
	for {
		page := n.pageOf(selection)
		for _, row := range page.Rows {
			keys = append(keys, string(row.Key))
		}
		count += page.Count
		switch {
		case !page.More:
			return keys, count
		case selection.Reverse:
			selection.Span = selection.Span.Within(scalar.Span{To: page.Last})
		default:
			selection.Span = selection.Span.Within(scalar.After(page.Last))
		}
	}
}

func numberedNode(t *testing.T) *node {
	return newNode(t, Definition{
		Fields: []api.Field{api.JSONField("n")}, Shape: mutation.Shape{Keys: []api.NamedKey{{}}},
	})
}

func TestFilteredReversedAndCountedPagesAgreeWithAMap(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		n, rows := numberedNode(t), map[string]int{}
		for range 120 {
			key := fmt.Sprint("k", random.IntN(40))
			record := api.Content{Key: []byte(key)}
			if random.IntN(4) == 0 {
				record.Metadata = map[string][]byte{api.Tombstone: []byte("true")}
				delete(rows, key)
			} else {
				rows[key] = random.IntN(10)
				record.Payload = fmt.Appendf(nil, `{"n":%d}`, rows[key])
			}
			n.append(record)
			if random.IntN(25) == 0 {
				n.save()
			}
		}
		for range 40 {
			least := random.IntN(10)
			selection := indexrpc.Selection{Limit: 1 + random.IntN(8), ScanBytes: 1 + random.IntN(100)}
			selection.Where, selection.Reverse = fmt.Sprint("payload.n >= ", least), random.IntN(2) == 0
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(rows)), func(k string) bool { return rows[k] < least })
			if random.IntN(2) == 0 {
				selection.Named = new(uint8)
				selection.Only = []scalar.Span{scalar.Equal(api.IntValue(3)), scalar.Equal(api.IntValue(8))}
				want = slices.DeleteFunc(want, func(k string) bool { return rows[k] != 3 && rows[k] != 8 })
				slices.SortStableFunc(want, func(a, b string) int { return rows[a] - rows[b] })
			}
			if selection.Reverse {
				slices.Reverse(want)
			}
			keys, _ := n.allPages(selection)
			require.Equal(t, strings.Join(want, " "), strings.Join(keys, " "), "seed %d: %+v", seed, selection)

			selection.Count, selection.Limit = true, math.MaxInt32
			keys, count := n.allPages(selection)
			require.Empty(t, keys)
			require.Equal(t, len(want), count, "seed %d: %+v", seed, selection)
		}
	}
}

func TestAPageThatMatchesNothingStillEndsAndIsChargedForItsWork(t *testing.T) {
	n := numberedNode(t)
	for i := range 10 {
		n.append(api.Content{Key: fmt.Append(nil, i), Payload: []byte(`{"n":100}`)})
	}
	page := n.pageOf(indexrpc.Selection{Limit: 5, ScanBytes: 30, RowOptions: api.RowOptions{Where: "payload.n < 0"}})
	require.Equal(t, indexrpc.RowPage{Last: []byte("2"), More: true, Paused: true, PassedBytes: 30}, page)
}

func TestARowThatAFilterCannotJudgeIsToldOf(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	for key, payload := range map[string]string{"a": `{"n":2}`, "b": `{"n":"two"}`, "c": `plain`, "d": `{}`} {
		n.mutate(one(put(key, payload)))
	}
	page := n.pageOf(indexrpc.Selection{Limit: 5, RowOptions: api.RowOptions{Where: "payload.n > 1"}})
	require.Len(t, page.Rows, 1)
	require.Len(t, page.Warnings, 1)
	require.EqualValues(t, 2, page.Warnings[0].Count, "a missing member is null, which is no failure")
	require.Contains(t, page.Warnings[0].Message, `the row "b"`)
}

func TestAFilterKnowsTheTypesOfATablesColumns(t *testing.T) {
	schema := &extract.Schema{Columns: []api.Column{{Name: "at", Type: api.ColumnTimestamp}}}
	n := newNode(t, Definition{Shape: mutation.Shape{Schema: schema}})
	n.append(api.Content{Key: []byte("early"), Payload: []byte(`{"at":"2026-01-31T10:30:00+02:00"}`)})
	n.append(api.Content{Key: []byte("late"), Payload: []byte(`{"at":"2026-01-31T08:30:00-05:00"}`)})
	before := api.RowOptions{Where: `payload.at < "2026-01-31T09:00:00Z"`}
	keys, _ := n.allPages(indexrpc.Selection{Limit: 5, RowOptions: before})
	require.Equal(t, []string{"early"}, keys)
}
