package engine

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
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
}

func newNode(t *testing.T, def Definition) *node {
	n := &node{T: t, disk: memory{}, now: order.Stamp(100 * ReceiptLifetime)}
	n.State = New(&def, Head{}).On(n.disk)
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
	for i := from; i < len(n.feed); i++ {
		require.NoError(n, state.Apply(order.Position{Stamp: n.stamps[i]}, n.feed[i]))
	}
	n.State = state.Freeze().On(n.disk)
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
