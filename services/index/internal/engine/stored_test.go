package engine

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// savedCopy is all that a copy has on disk, with its keys and values in hex.
type savedCopy struct {
	Head Head              `json:"head"`
	Keys map[string]string `json:"keys"`
}

// pinSaved compares what the node saves with a golden file. TestAHeadKeepsItsEncoding covers the counters that
// these short histories leave at zero.
func pinSaved(n *node, name string) {
	n.save()
	saved := savedCopy{Head: n.Head, Keys: map[string]string{}}
	for key, value := range n.disk {
		saved.Keys[hex.EncodeToString([]byte(key))] = hex.EncodeToString(value)
	}
	mayBeZero := []string{"Position.Window", "Position.Stamp"}
	for field := range reflect.TypeFor[Head]().Fields() {
		mayBeZero = append(mayBeZero, "Head."+field.Name)
	}
	storedtest.JSON(n.T, name, saved, mayBeZero...)
}

func TestAHeadKeepsItsEncoding(t *testing.T) {
	storedtest.JSON(t, "head", storedtest.Fill(Head{}))
}

func TestAManualStoreKeepsItsEncoding(t *testing.T) {
	keys := []api.NamedKey{{Name: "u", Unique: true}, {Name: "n"}}
	n := newNode(t, Definition{Copy: uuid.UUID{1}, Manual: true, Shape: mutation.Shape{Keys: keys}})
	indexed := put("a", "second")
	indexed.Entries = mutation.Entries{
		{Named: 0, Tuple: scalar.NewTuple(api.IntValue(7))},
		{Named: 1, Tuple: scalar.NewTuple(api.TextValue("oslo"))},
	}
	refused := put("a", "third")
	refused.If = mutation.IfAbsent
	for i, op := range []mutation.Op{
		{Kind: mutation.Clear},
		put("a", "first"), indexed, refused,
		put("b", ""), {Kind: mutation.Delete, Key: []byte("b")},
	} {
		n.mutate(mutation.Mutation{ID: uuid.UUID{byte(i + 1)}, Call: 9, Ops: []mutation.Op{op}})
	}
	n.mutate(mutation.Mutation{Series: uuid.UUID{8}, Step: 300, Ops: []mutation.Op{put("c", "stepped")}})
	pinSaved(n, "manual-store")

	// The changelog is decoded from those keys, and its Cursors are kept by users.
	page, err := n.Changes(Place{}, 100, nil, 0)
	require.NoError(t, err)
	snapshot, err := n.Changes(Place{Sequence: n.Sequence, snapshot: true}, 1, nil, 0)
	require.NoError(t, err)
	var lines []string
	for _, c := range append(page.Changes, snapshot.Changes...) {
		line := fmt.Sprintf("%d %s %s: %s to %s, %s", c.Sequence, c.Kind, c.Key, c.Previous, c.Payload, c.Cursor)
		lines = append(lines, line)
	}
	storedtest.JSON(t, "changelog", lines)
}

func TestAFeedSourcedStoreKeepsItsEncoding(t *testing.T) {
	keys := []api.NamedKey{{Name: "u", Unique: true, Extractor: new(api.JSONField("u"))}}
	n := newNode(t, Definition{Feed: uuid.UUID{2}, Shape: mutation.Shape{Keys: keys}})
	for _, key := range []string{"holder", "loser", ""} {
		n.append(api.Content{Key: []byte(key), Payload: []byte(`{"u":7}`)})
	}
	pinSaved(n, "sourced-store")
}

func TestATableThatExpiresKeepsItsEncoding(t *testing.T) {
	shape := mutation.Shape{Schema: table("n", "integer"), Keys: []api.NamedKey{jsonKey("x", false)}, Expire: time.Hour}
	n := newNode(t, Definition{Shape: shape})
	n.write("author", `{"id":"a","n":1,"x":[]}`, "b", `{"id":"b","n":"two"}`, "stray", "nonsense")
	pinSaved(n, "expiring-table")
}
