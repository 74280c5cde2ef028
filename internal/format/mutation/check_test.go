package mutation

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// people has the primary key id. Its named key city follows a column, and tag is the caller's to give.
var people = Shape{
	Keys: []api.NamedKey{{Name: "city"}, {Name: "tag"}},
	Schema: &extract.Schema{PrimaryKey: []string{"id"}, Columns: []api.Column{
		{Name: "id", Type: api.ColumnString}, {Name: "city", Type: api.ColumnString},
	}},
}

func putOf(key, payload string, named ...api.NamedEntry) api.RowOp {
	return api.RowOp{Kind: api.PutRow, RowKey: api.RowKey{Key: []byte(key)}, Payload: []byte(payload), Named: named}
}

func entryOf(name, text string) api.NamedEntry {
	return api.NamedEntry{Name: name, Values: []api.Value{api.TextValue(text)}}
}

func TestARowsKeyAndEntriesFollowItsColumns(t *testing.T) {
	const ann = `{"id":"ann","city":"oslo"}`
	sent := putOf("", ann, entryOf("tag", "new"), entryOf("city", "overruled"))
	sent.IfUnchangedSince = new(uint64(7))
	ops, err := people.Ops([]api.RowOp{
		sent,
		{Kind: api.DeleteRow, RowKey: api.RowKey{Primary: []json.RawMessage{[]byte(`"bob"`)}}},
	})
	require.NoError(t, err)
	require.Equal(t, []Op{
		{Kind: Put, If: IfUnchanged, Since: 7, Key: []byte("ann"), Payload: []byte(ann), Entries: Entries{
			{Named: 0, Tuple: scalar.NewTuple(api.TextValue("oslo"))},
			{Named: 1, Tuple: scalar.NewTuple(api.TextValue("new"))},
		}},
		{Kind: Delete, Key: []byte("bob")},
	}, ops)
}

func TestAWrongOperationIsRefusedWithItsReason(t *testing.T) {
	plain := Shape{Keys: people.Keys}
	longest := strings.Repeat("k", api.MaxRowKeyBytes)
	key := api.RowKey{Key: []byte("k")}
	one := []json.RawMessage{[]byte(`"a"`)}
	for reason, c := range map[string]struct {
		shape Shape
		op    api.RowOp
		code  api.Code
	}{
		"both absent and":  {plain, api.RowOp{IfAbsent: true, IfUnchangedSince: new(uint64(1))}, api.InvalidRequest},
		"of kind":          {plain, api.RowOp{Kind: "merge", RowKey: key}, api.InvalidRequest},
		"payload_base64":   {plain, api.RowOp{Kind: api.PutRow, RowKey: key}, api.InvalidRequest},
		"is 0 bytes":       {plain, putOf("", "v"), api.StoreTooLarge},
		"key is":           {plain, putOf(longest+"k", "v"), api.StoreTooLarge},
		"long together":    {plain, putOf(longest, "v", entryOf("tag", "x")), api.StoreTooLarge},
		"the payload is":   {plain, putOf("k", strings.Repeat("v", api.MaxRowBytes+1)), api.StoreTooLarge},
		"no named key":     {plain, putOf("k", "v", entryOf("colour", "x")), api.InvalidRequest},
		"given twice":      {plain, putOf("k", "v", entryOf("tag", "x"), entryOf("tag", "y")), api.InvalidRequest},
		"has 0 values":     {plain, putOf("k", "v", api.NamedEntry{Name: "tag"}), api.InvalidRequest},
		"no primary key":   {plain, api.RowOp{RowKey: api.RowKey{Primary: one}}, api.InvalidRequest},
		"named twice":      {people, api.RowOp{RowKey: api.RowKey{Key: key.Key, Primary: one}}, api.InvalidRequest},
		"1 columns, not 2": {people, api.RowOp{RowKey: api.RowKey{Primary: slices.Repeat(one, 2)}}, api.InvalidRequest},
		"is not the one":   {people, putOf("bob", `{"id":"ann"}`), api.SchemaViolation},
		"id is missing":    {people, putOf("", `{"city":"oslo"}`), api.SchemaViolation},
	} {
		_, err := c.shape.Ops([]api.RowOp{c.op})
		require.ErrorIs(t, err, c.code, reason)
		require.ErrorContains(t, err, reason)
	}
}

func TestARefusalNamesTheOperationAndRefusesAll(t *testing.T) {
	ops, err := Shape{}.Ops([]api.RowOp{putOf("k", ""), putOf("", "v")})
	require.ErrorContains(t, err, "ops[1]")
	require.Nil(t, ops)
}

func TestAMutationIsBoundedAsAWhole(t *testing.T) {
	largest := putOf("k", strings.Repeat("v", api.MaxRowBytes))
	_, err := Shape{}.Ops([]api.RowOp{largest})
	require.NoError(t, err)
	_, err = Shape{}.Ops(slices.Repeat([]api.RowOp{largest}, api.MaxRowsBytes/api.MaxRowBytes+1))
	require.ErrorIs(t, err, api.StoreTooLarge)
}
