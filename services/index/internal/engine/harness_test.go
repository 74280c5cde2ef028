package engine

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// memory is a Base in a map.
type memory map[string][]byte

func (m memory) Get(key []byte) ([]byte, error) { return m[string(key)], nil }

func (m memory) Scan(span scalar.Span, visit Visit) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key >= string(span.From) && span.Reaches([]byte(key)) {
			if more, err := visit([]byte(key), m[key]); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

func (m memory) ScanBack(span scalar.Span, visit Visit) error {
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(m))) {
		if key >= string(span.From) && span.Reaches([]byte(key)) {
			if more, err := visit([]byte(key), m[key]); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

// node is a copy, with the Feed that it follows and a disk that it can fall back to.
type node struct {
	*testing.T
	*State
	disk  memory
	saved Head
	feed  []api.Content
	// stamps holds each record's, and now the next one's.
	stamps []order.Stamp
	now    order.Stamp
	// wanted is the catalog's latest alteration.
	wanted Plan
}

func newNode(t *testing.T, def Definition) *node {
	n := &node{T: t, disk: memory{}, now: order.Stamp(100 * ReceiptLifetime)}
	n.State = New(&def, FirstHead(0, 0, 0)).On(n.disk)
	return n
}

func (n *node) append(record api.Content) {
	n.feed = append(n.feed, record)
	n.stamps = append(n.stamps, n.now)
	n.now++
	n.catchUp()
}

func (n *node) catchUp() {
	from, _ := slices.BinarySearch(n.stamps, n.Position.Stamp+1)
	state := n.Fork()
	state.Expect(n.wanted)
	for i := from; i < len(n.feed); i++ {
		require.NoError(n, state.Apply(order.Position{Stamp: n.stamps[i]}, n.feed[i]))
	}
	n.State = state.Freeze().On(n.disk)
}

// write appends a record of each pair of key and payload.
func (n *node) write(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		n.append(api.Content{Key: []byte(pair[0]), Payload: []byte(pair[1])})
	}
}

func (n *node) tombstone(key, payload string) {
	mark := map[string][]byte{api.Tombstone: []byte("true")}
	n.append(api.Content{Key: []byte(key), Payload: []byte(payload), Metadata: mark})
	n.idle(0)
}

// idle lets time pass without a record, and does what falls due.
func (n *node) idle(length time.Duration) {
	n.now = n.now.Add(length)
	for n.step() {
	}
	n.now++
	require.NoError(n, n.Audit())
}

// step does one part of what is owed, if anything is.
func (n *node) step() bool {
	state := n.Fork()
	state.Expect(n.wanted)
	owes := state.Owes(n.now)
	if owes {
		require.NoError(n, state.Advance(n.now))
		n.State = state.Freeze().On(n.disk)
	}
	return owes
}

// keysBy lists the rows' keys in the order of a named key, between two values if they are given.
func (n *node) keysBy(named uint8, between ...api.Value) string {
	var span scalar.Span
	if len(between) > 0 {
		span = scalar.Between(nil, &api.Bound{Value: between[0]}, &api.Bound{Value: between[1]})
	}
	var keys []string
	for _, row := range n.selected(&named, span) {
		key, _, _ := strings.Cut(row, "=")
		keys = append(keys, key)
	}
	return strings.Join(keys, " ")
}

// unfit is why a key has no row, or nothing.
func (n *node) unfit(key string) string {
	keys := [][]byte{[]byte(key)}
	found, err := n.Lookup(keys, nil, 1<<20)
	require.NoError(n, err)
	unfit, err := n.Misfits(keys, found)
	require.NoError(n, err)
	if len(unfit) == 0 {
		return ""
	}
	return unfit[0].Reason
}

// logged lists the changelog after a sequence.
func (n *node) logged(after uint64) (changes []string) {
	page, err := n.Changes(Place{Sequence: after}, 10_000, nil, 0)
	require.NoError(n, err)
	for _, c := range page.Changes {
		changes = append(changes, fmt.Sprintf("%s %s", c.Kind, c.Key))
	}
	return changes
}

func (n *node) warned() (codes []api.WarningCode) {
	for _, warning := range n.Warnings(true, true) {
		codes = append(codes, warning.Code)
	}
	return codes
}

// table has the primary key id, a string, and further columns that are each given as name and type.
func table(columns ...string) *extract.Schema {
	schema := &extract.Schema{PrimaryKey: []string{"id"}}
	for pair := range slices.Chunk(append([]string{"id", "string"}, columns...), 2) {
		schema.Columns = append(schema.Columns, api.Column{Name: pair[0], Type: api.ColumnType(pair[1])})
	}
	return schema
}

func jsonKey(name string, unique bool) api.NamedKey {
	return api.NamedKey{Name: name, Unique: unique, Extractor: new(api.JSONField(name))}
}

func indexOn(field api.Field, unique bool) Definition {
	return Definition{Shape: mutation.Shape{Keys: []api.NamedKey{{Unique: unique}}}, Fields: []api.Field{field}}
}

func (n *node) save() {
	for key, value := range n.Pending() {
		n.disk[key] = value
		if value == nil {
			delete(n.disk, key)
		}
	}
	maps.DeleteFunc(n.disk, func(key string, _ []byte) bool { return n.Outlived([]byte(key)) })
	n.saved = n.Head
	n.State = n.Saved().On(n.disk)
}

// crash forgets what was not saved, and reads it from the Feed again in one go.
func (n *node) crash() {
	n.State = New(n.def, n.saved).On(n.disk)
	n.catchUp()
}

// refill starts again from a snapshot of itself.
func (n *node) refill() {
	fresh := memory{}
	require.NoError(n, n.Dump(func(key, value []byte) (bool, error) {
		fresh[string(key)] = bytes.Clone(value)
		return true, nil
	}))
	n.disk = fresh
	n.saved = n.Head
	n.crash()
}

func (n *node) mutate(m mutation.Mutation) Receipt {
	n.append(api.Content{Payload: m.Encode()})
	receipt, err := n.Receipt(m)
	require.NoError(n, err)
	require.NotNil(n, receipt)
	return *receipt
}

func put(key, payload string) mutation.Op {
	return mutation.Op{Kind: mutation.Put, Key: []byte(key), Payload: []byte(payload)}
}

func one(op mutation.Op) mutation.Mutation {
	return mutation.Mutation{ID: uuid.New(), Ops: []mutation.Op{op}}
}

// selected reads a whole selection in small pages, as "key=payload".
func (n *node) selected(named *uint8, span scalar.Span) (rows []string) {
	for {
		selections := []indexrpc.Selection{{Named: named, Span: span, Limit: 3}}
		pages, err := n.Select(indexrpc.RowQuery{Selections: selections, MaxBytes: 1 << 20}, nil)
		require.NoError(n, err)
		for _, row := range pages[0].Rows {
			rows = append(rows, string(row.Key)+"="+string(row.Payload))
		}
		if !pages[0].More {
			return rows
		}
		span = span.Within(scalar.After(pages[0].Last))
	}
}

func (n *node) rows() []string { return n.selected(nil, scalar.Span{}) }
