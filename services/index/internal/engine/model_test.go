package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A model's rows have two named values, of which the first is unique. They are small
// numbers, or one of these.
const (
	null    = -1
	noEntry = -2
)

type modelRow struct {
	payload  string
	named    [2]int
	sequence uint64
}

// model is a store as a plain map.
type model struct {
	rows     map[string]modelRow
	sequence uint64
	// waiting holds the keys whose latest record lost a unique claim, earliest first.
	waiting []waitingRow
}

type waitingRow struct {
	key string
	modelRow
}

func (m *model) collides(key string, unique int) bool {
	for other, row := range m.rows {
		if other != key && unique >= 0 && row.named[0] == unique {
			return true
		}
	}
	return false
}

func (m *model) listed(named int, keep func(int) bool) (rows []string) {
	keys := slices.Sorted(maps.Keys(m.rows))
	if named >= 0 {
		value := func(key string) int { return m.rows[key].named[named] }
		keys = slices.DeleteFunc(keys, func(key string) bool { return value(key) == noEntry || !keep(value(key)) })
		slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
	}
	for _, key := range keys {
		rows = append(rows, key+"="+m.rows[key].payload)
	}
	return rows
}

func valueOf(n int) api.Value {
	if n == null {
		return api.Value{}
	}
	return api.IntValue(int64(n))
}

// follower keeps a copy of a store from its changelog alone, reading a little at a time.
type follower struct {
	rows  map[string]string
	after api.Cursor
}

func (f *follower) read(n *node, limit int) (caughtUp bool) {
	at, err := n.Locate(api.ReadChanges{After: f.after})
	require.NoError(n, err)
	page, err := n.Changes(at, limit, nil, 0)
	require.NoError(n, err)
	for _, c := range page.Changes {
		previous, there := f.rows[string(c.Key)]
		require.Equal(n, c.Kind == api.ChangeUpdate || c.Kind == api.ChangeDelete, there, "%s of %s", c.Kind, c.Key)
		require.Equal(n, previous, string(c.Previous))
		switch c.Kind {
		case api.ChangeClear:
			clear(f.rows)
		case api.ChangeDelete:
			delete(f.rows, string(c.Key))
		default:
			f.rows[string(c.Key)] = string(c.Payload)
		}
	}
	// A change's own Cursor must do as well as its page's.
	f.after = page.NextCursor
	if len(page.Changes) == 2 {
		f.after = page.Changes[1].Cursor
		return false
	}
	return page.CaughtUp
}

// play runs random steps, with saves, crashes and refills between them, and holds every read against the model.
func play(t *testing.T, def Definition, step func(*rand.Rand, *node, *model)) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			n := newNode(t, def)
			m := &model{rows: map[string]modelRow{}}
			log := &follower{rows: map[string]string{}}
			for range 250 {
				step(random, n, m)
				if upset := random.IntN(12); upset < 3 {
					[]func(){n.save, n.crash, n.refill}[upset]()
				}
				require.Equal(t, m.sequence, n.Sequence)
				require.EqualValues(t, len(m.rows), n.Rows)
				require.Equal(t, m.listed(-1, nil), n.rows())
				checkNamedKey(random, n, m)
				require.NoError(t, n.Audit())
				if !def.isIndex() {
					log = checkChangelog(random, n, m, log)
				}
			}
		})
	}
}

func checkNamedKey(random *rand.Rand, n *node, m *model) {
	named := uint8(random.IntN(len(n.def.Keys)))
	low, high := random.IntN(9)-1, random.IntN(9)-1
	equal := m.listed(int(named), func(v int) bool { return v == low })
	require.Equal(n, equal, n.selected(&named, scalar.Equal(valueOf(low))))
	between := m.listed(int(named), func(v int) bool { return v > low && v <= high })
	span := scalar.Between(nil, &api.Bound{Value: valueOf(low), Exclusive: true}, &api.Bound{Value: valueOf(high)})
	require.Equal(n, between, n.selected(&named, span))
}

func checkChangelog(random *rand.Rand, n *node, m *model, log *follower) *follower {
	if !log.read(n, 1+random.IntN(4)) {
		return log
	}
	require.Len(n, log.rows, len(m.rows))
	for key, row := range m.rows {
		require.Equal(n, row.payload, log.rows[key])
	}
	if random.IntN(10) == 0 {
		return &follower{rows: map[string]string{}}
	}
	return log
}

func randomKey(random *rand.Rand) string {
	return []string{"a", "ab", "a\x00", "b", "c", "d", "e", "f", "\x00", "\xff", "\xff\xff"}[random.IntN(11)]
}

func randomOp(random *rand.Rand, m *model) (op mutation.Op, refusal error) {
	key := randomKey(random)
	old, there := m.rows[key]
	op = mutation.Op{
		Kind:  mutation.Put,
		Key:   []byte(key),
		If:    mutation.Condition(max(0, random.IntN(8)-5)),
		Since: m.sequence - min(m.sequence, random.Uint64N(8)),
	}
	switch draw := random.IntN(60); {
	case draw == 0:
		clear(m.rows)
		op = mutation.Op{Kind: mutation.Clear}
	case op.If == mutation.IfAbsent && there, op.If == mutation.IfUnchanged && (!there || old.sequence > op.Since):
		return op, api.ConditionFailed
	case draw < 12:
		delete(m.rows, key)
		op.Kind = mutation.Delete
	default:
		row := modelRow{
			payload:  fmt.Sprint(random.IntN(1000))[1:],
			named:    [2]int{random.IntN(10) - 2, random.IntN(6) - 2},
			sequence: m.sequence + 1,
		}
		op.Payload = []byte(row.payload)
		for i, value := range row.named {
			if value != noEntry {
				tuple := scalar.NewTuple(valueOf(value))
				op.Entries = append(op.Entries, mutation.Entry{Named: uint8(i), Tuple: tuple})
			}
		}
		if m.collides(key, row.named[0]) {
			return op, api.UniqueCollision
		}
		m.rows[key] = row
	}
	m.sequence++
	return op, nil
}

func TestAManualStoreIsAPlainMap(t *testing.T) {
	def := Definition{Manual: true, Shape: mutation.Shape{Keys: []api.NamedKey{{Name: "u", Unique: true}, {Name: "n"}}}}
	play(t, def, func(random *rand.Rand, n *node, m *model) {
		if len(n.feed) > 0 && random.IntN(6) == 0 {
			n.append(n.feed[random.IntN(len(n.feed))]) // a retry, however late
			return
		}
		sent := mutation.Mutation{ID: uuid.New()}
		trial := model{rows: maps.Clone(m.rows), sequence: m.sequence}
		var refusal error
		for range 1 + random.IntN(2)*random.IntN(4) {
			op, wrong := randomOp(random, &trial)
			sent.Ops = append(sent.Ops, op)
			refusal = cmp.Or(refusal, wrong)
		}
		receipt := n.mutate(sent)
		if refusal != nil {
			require.NotNil(n, receipt.Refusal)
			require.ErrorIs(n, receipt.Refusal, refusal)
		} else {
			require.Nil(n, receipt.Refusal)
			*m = trial
		}
	})
}

// sourceStep appends a record, some of which are tombstones or are not JSON.
func sourceStep(random *rand.Rand, n *node, m *model) {
	key := randomKey(random)
	row := modelRow{named: [2]int{random.IntN(8), random.IntN(4)}}
	row.payload = fmt.Sprintf(`{"u":%d,"n":%d}`, row.named[0], row.named[1])
	if random.IntN(8) == 0 {
		row = modelRow{payload: row.payload[1:], named: [2]int{null, null}}
	}
	record := api.Content{Key: []byte(key), Payload: []byte(row.payload)}
	collisions := n.Collisions
	m.sequence++
	delete(m.rows, key)
	m.waiting = slices.DeleteFunc(m.waiting, func(w waitingRow) bool { return w.key == key })
	switch {
	case random.IntN(6) == 0:
		record.Metadata = map[string][]byte{api.Tombstone: []byte("true")}
	case m.collides(key, row.named[0]):
		m.waiting = append(m.waiting, waitingRow{key, row})
		collisions++
	default:
		m.rows[key] = row
	}
	if i := slices.IndexFunc(m.waiting, func(w waitingRow) bool { return !m.collides(w.key, w.named[0]) }); i >= 0 {
		m.rows[m.waiting[i].key] = m.waiting[i].modelRow
		m.waiting = slices.Delete(m.waiting, i, i+1)
		m.sequence++
	}

	n.append(record)
	require.Equal(n, collisions, n.Collisions)
	page, err := n.ListMisfits(indexrpc.CollisionQuery{Limit: 100})
	require.NoError(n, err)
	require.Len(n, page.Collisions, len(m.waiting))
	for _, w := range m.waiting {
		require.Contains(n, n.unfit(w.key), "already has")
	}
}

func TestAFeedSourcedStoreIsAPlainMap(t *testing.T) {
	keys := []api.NamedKey{
		{Name: "u", Unique: true, Extractor: new(api.JSONField("u"))},
		{Name: "n", Extractor: new(api.JSONField("n"))},
	}
	play(t, Definition{Shape: mutation.Shape{Keys: keys}}, sourceStep)
}

func TestAnIndexIsAPlainMap(t *testing.T) {
	shape := mutation.Shape{Keys: []api.NamedKey{{Unique: true}}}
	play(t, Definition{Shape: shape, Fields: []api.Field{api.JSONField("u")}}, sourceStep)
}
