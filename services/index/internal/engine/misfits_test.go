package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func newTable(t *testing.T, keys []api.NamedKey, columns ...string) *node {
	return newNode(t, Definition{Shape: mutation.Shape{Schema: table(columns...), Keys: keys}})
}

func TestARecordThatDoesNotFitLeavesNoOlderRow(t *testing.T) {
	for name, c := range map[string]struct{ author, payload, reason string }{
		"a wrong column":             {"a", `{"id":"a","n":"two"}`, "column n"},
		"not JSON":                   {"a", `nonsense`, "not a JSON object"},
		"no primary key":             {"a", `{"n":2}`, "id is missing"},
		"not JSON, from another key": {"other", `nonsense`, "not a JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newTable(t, nil, "n", "integer")
			n.write(c.author, `{"id":"a","n":1}`, "b", `{"id":"b"}`, c.author, c.payload)
			require.Equal(t, []string{`b={"id":"b"}`}, n.rows())
			require.Contains(t, n.unfit("a"), c.reason)
			require.Equal(t, []string{"delete a"}, n.logged(2))
			require.Equal(t, []api.WarningCode{api.WarnUnfit}, n.warned())
			page, err := n.ListMisfits(indexrpc.CollisionQuery{Limit: 9, Unfit: true})
			require.NoError(t, err)
			require.Equal(t, c.payload, string(page.Collisions[0].Payload))

			n.write(c.author, `{"id":"a","n":"3","more":true}`)
			require.Equal(t, `a={"id":"a","n":3,"more":true}`, n.rows()[0])
			require.Empty(t, n.warned())
			require.NoError(t, n.Audit())
		})
	}
}

func TestAFieldThatFailsIsToldOf(t *testing.T) {
	typed := newNode(t, indexOn(api.JSONField("v").As(api.AsNumber), false))
	typed.write("a", `{"v":1}`, "b", `{"v":"2.5"}`, "a", `{"v":"many"}`)
	require.Equal(t, "b", typed.keysBy(0))
	require.Contains(t, typed.unfit("a"), "many")

	untyped := newNode(t, indexOn(api.JSONField("v"), false))
	untyped.write("a", `{"v":1}`, "b", `{"v":NaN}`, "c", `{"v":[1]}`, "d", `{}`)
	require.Equal(t, "b c d a", untyped.keysBy(0))
	require.EqualValues(t, 2, untyped.Warnings(true, true)[0].Count)
	untyped.write("b", `{"v":2}`)
	untyped.tombstone("c", "")
	require.Empty(t, untyped.warned())
}

func TestKeysThatSwapAUniqueValueBothKeepTheirRows(t *testing.T) {
	n := newNode(t, indexOn(api.JSONField("seat"), true))
	n.write("ann", `{"seat":"1a"}`, "bob", `{"seat":"1b"}`, "ann", `{"seat":"1b"}`)
	require.Equal(t, "bob", n.keysBy(0))
	require.Equal(t, []api.WarningCode{api.WarnUnfit}, n.warned())
	n.write("bob", `{"seat":"1a"}`)
	require.Equal(t, "bob ann", n.keysBy(0))
	require.Empty(t, n.warned())
}

func TestTimesAndDecimalsSortAsTheirType(t *testing.T) {
	keys := []api.NamedKey{jsonKey("at", false), jsonKey("fare", false)}
	trips := newTable(t, keys, "at", "timestamp", "fare", "decimal")
	index := newNode(t, indexOn(api.JSONField("at").As(api.AsTimestamp), false))
	for _, n := range []*node{trips, index} {
		n.write(
			"a", `{"id":"a","at":"9999-12-31T23:59:59Z","fare":"9.5"}`,
			"b", `{"id":"b","at":"2026-01-31T09:30:00-05:00","fare":100.5}`,
			"c", `{"id":"c","at":"2026-01-31T10:30:00+01:00","fare":"12"}`,
			"d", `{"id":"d","at":"1066-10-14T09:00:00.5Z","fare":19.99}`)
		require.Equal(t, "d c b a", n.keysBy(0))
	}
	require.Equal(t, "a c d b", trips.keysBy(1))
}

func TestATombstoneFindsItsRowsInATable(t *testing.T) {
	n := newTable(t, nil)
	n.write("a", `{"id":"a"}`, "b", `{"id":"b"}`, "someone", `{"id":"c"}`, "d", `nonsense`, "", `{"id":"e"}`)
	for i := range stepRows + 1 {
		n.write("many", fmt.Sprintf(`{"id":"m%d"}`, i))
	}
	n.tombstone("a", "")
	n.tombstone("anyone", `{"id":"b"}`)
	n.tombstone("c", "") // which has written nothing
	n.tombstone("d", "")
	n.tombstone("many", "")
	n.tombstone("", "")
	require.Equal(t, []string{`c={"id":"c"}`, `e={"id":"e"}`}, n.rows())
	require.Empty(t, n.warned())
	n.tombstone("someone", "")
	require.Len(t, n.rows(), 1)
}

func TestATombstoneWithPartOfAKeyDeletesNoOtherRow(t *testing.T) {
	schema := table("line", "integer")
	schema.PrimaryKey = []string{"id", "line"}
	n := newNode(t, Definition{Shape: mutation.Shape{Schema: schema}})
	n.write("a", `{"id":"a","line":1}`, "a", `{"id":"a","line":2}`, "b", `{"id":"b","line":1}`)
	n.tombstone("a", `{"line":2}`)
	n.tombstone("a", `{"id":"a","line":"two"}`)
	n.tombstone("b", `{"line":2}`)
	require.EqualValues(t, 3, n.Rows)
	require.EqualValues(t, 2, n.Unfit)

	n.tombstone("a", `{"id":"a","line":2}`)
	n.tombstone("b", `{"id":"b"}`)
	require.EqualValues(t, 1, n.Rows)
	require.Empty(t, n.warned())
}

func TestAMisfitOfATableIsListedByItsColumns(t *testing.T) {
	schema := table("at", "timestamp", "price", "decimal", "n", "integer")
	schema.PrimaryKey = []string{"id", "at", "price"}
	n := newNode(t, Definition{Shape: mutation.Shape{Schema: schema}})
	n.write("a", `{"id":"a","at":"2026-01-31T09:00:00+01:00","price":"9.50"}`, "a", "nonsense", "b", "nonsense")
	page, err := n.ListMisfits(indexrpc.CollisionQuery{Limit: 9, Unfit: true})
	require.NoError(t, err)
	require.Equal(t, `["a" "2026-01-31T08:00:00Z" 9.5]`, fmt.Sprintf("%s", page.Collisions[0].Primary))
	require.Nil(t, page.Collisions[1].Primary)
}
