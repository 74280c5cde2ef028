package engine

import (
	"encoding/json"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// checked is the mutation that a gateway would make.
func (n *node) checked(sent ...api.RowOp) mutation.Mutation {
	ops, err := n.shape().Ops(sent)
	require.NoError(n, err)
	return mutation.Mutation{ID: uuid.New(), Ops: ops}
}

func addOp(key, field string, amount json.Number) api.RowOp {
	return api.RowOp{Kind: api.AddToRow, RowKey: api.RowKey{Key: []byte(key)}, Field: field, Amount: amount}
}

func patchOp(key, patch string) api.RowOp {
	return api.RowOp{Kind: api.PatchRow, RowKey: api.RowKey{Key: []byte(key)}, Payload: []byte(patch)}
}

func TestAnAddIsExactAndIsTakenOnce(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	n.mutate(n.checked(addOp("a", "", "0.1"), addOp("b", "stock.oslo", "9223372036854775807")))
	again := n.checked(addOp("a", "", "0.2"), addOp("b", "stock.oslo", "1"))
	first := n.mutate(again)
	require.Equal(t, "0.3", scalar.Spelling(first.Values[0]))
	n.refill()
	require.Equal(t, first, n.mutate(again))
	require.Equal(t, []string{"a=0.3", `b={"stock":{"oslo":9223372036854775808}}`}, n.rows())
}

func TestAPatchChangesOnlyItsMembers(t *testing.T) {
	n := newNode(t, Definition{Manual: true, Shape: mutation.Shape{Keys: []api.NamedKey{{Name: "tag"}}}})
	tagged := put("a", `{"z":1.50,"in":{"x":1,"y":2},"gone":true}`)
	tagged.Entries = mutation.Entries{{Tuple: scalar.NewTuple(api.IntValue(1))}}
	n.mutate(one(tagged))
	n.mutate(n.checked(patchOp("a", `{"in":{"x":null,"w":[3]},"gone":null,"new":"é"}`)))
	require.Equal(t, []string{`a={"z":1.50,"in":{"y":2,"w":[3]},"new":"é"}`}, n.rows())
	require.Equal(t, "a", n.keysBy(0))
}

func TestAPatchOrAnAddIsHeldToTheTableAsAPutIs(t *testing.T) {
	keys := []api.NamedKey{{Name: "n", Unique: true}}
	shape := mutation.Shape{Schema: table("n", "integer", "s", "string"), Keys: keys}
	n := newNode(t, Definition{Manual: true, Shape: shape})
	n.mutate(n.checked(addOp("a", "n", "1"), addOp("b", "n", "2"), patchOp("b", `{"s":"text"}`)))
	before := n.rows()
	require.Equal(t, []string{`a={"id":"a","n":1}`, `b={"id":"b","n":2,"s":"text"}`}, before)
	for reason, op := range map[string]api.RowOp{
		"cannot hold 1.5":    addOp("a", "n", "0.5"),
		"already has":        addOp("a", "n", "1"),
		"no adding":          addOp("b", "s", "1"),
		"no column":          patchOp("a", `{"colour":"red"}`),
		"key is not the one": patchOp("a", `{"id":"c"}`),
		"is not there":       patchOp("c", `{"n":9}`),
	} {
		require.ErrorContains(t, n.mutate(n.checked(addOp("d", "n", "7"), op)).Refusal, reason)
		require.Equal(t, before, n.rows())
	}
	n.mutate(n.checked(addOp("a", "n", "5")))
	require.Equal(t, "b a", n.keysBy(0))
}

func TestAKeyFollowsItsColumnAlsoInAPutThatGivesNoEntries(t *testing.T) {
	shape := mutation.Shape{Schema: table("n", "decimal"), Keys: []api.NamedKey{{Name: "n"}}}
	n := newNode(t, Definition{Manual: true, Shape: shape})
	n.setRow("a", `{"id":"a","n":10}`)
	n.setRow("b", `{"id":"b","n":9.5}`)
	require.Equal(t, "b a", n.keysBy(0))
}

func TestAPatchIsNotToldWhatItsRowHasUnderAKeyThatIsBeingAdded(t *testing.T) {
	typed := jsonKey("v", false)
	typed.Extractor.Type = api.AsNumber
	for reason, key := range map[string]api.NamedKey{"already has": jsonKey("v", true), "being added": typed} {
		n := newNode(t, Definition{Manual: true})
		n.setRow("a", `{"v":"secret"}`)
		n.setRow("b", `{"v":"secret"}`)
		n.alterOneStep(1, mutation.Shape{Keys: []api.NamedKey{key}})
		n.mutate(n.checked(patchOp("a", `{"w":1}`)))
		refusal := n.mutate(n.checked(patchOp("b", `{"w":1}`))).Refusal
		require.ErrorContains(t, refusal, reason)
		require.NotContains(t, refusal.Error(), "secret")
	}
}
