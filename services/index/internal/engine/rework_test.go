package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// alter has the store take a Shape, as its kind does.
func (n *node) alter(to mutation.Shape, err error) {
	require.NoError(n, err)
	revision := n.Revision + 1
	if !n.def.Manual {
		n.wanted = Plan{Revision: revision, To: to, At: n.now}
		n.idle(0)
	}
	for !n.Reflects(revision) {
		n.alterOneStep(revision, to)
	}
	require.NoError(n, n.Audit())
}

func (n *node) alterOneStep(revision uint64, to mutation.Shape) {
	n.append(api.Content{Payload: mutation.Alteration(revision, to).Encode()})
}

func (n *node) setRow(key, payload string) {
	if n.def.Manual {
		require.Nil(n, n.mutate(one(put(key, payload))).Refusal)
	} else {
		n.write(key, payload)
	}
}

func eachKind(t *testing.T, shape mutation.Shape, test func(*node)) {
	for _, manual := range []bool{false, true} {
		t.Run(fmt.Sprint("manual ", manual), func(t *testing.T) {
			test(newNode(t, Definition{Manual: manual, Shape: shape}))
		})
	}
}

func TestAKeyIsAddedAndDroppedOverTheRowsThatAreThere(t *testing.T) {
	eachKind(t, mutation.Shape{}, func(n *node) {
		n.setRow("a", `{"v":2.5}`)
		n.setRow("b", `{"v":1}`)
		n.setRow("c", `{"v":2.50}`)
		plain := n.Digest

		n.alter(n.shape().WithKey(jsonKey("v", true), n.def.Manual))
		require.Contains(n, n.Refusal, `"a" and "c" both have`)
		require.False(n, n.HasKey(0))
		require.Equal(n, plain, n.Digest)

		n.alter(n.shape().WithKey(jsonKey("v", false), n.def.Manual))
		require.Empty(n, n.Refusal)
		require.Equal(n, "b a c", n.keysBy(0))

		n.alter(n.shape().WithoutKey("v"))
		require.False(n, n.HasKey(0))
		require.Equal(n, plain, n.Digest)
		require.Empty(n, n.logged(3))
	})
}

func TestMutationsGoOnBetweenTheStepsOfAnAlteration(t *testing.T) {
	n := newNode(t, Definition{Manual: true})
	for i := range stepRows + 9 {
		n.setRow(fmt.Sprintf("%04d", i), `{"v":5}`)
	}
	to := mutation.Shape{Keys: []api.NamedKey{jsonKey("v", false)}}
	n.alterOneStep(1, to)
	n.alterOneStep(1, to)
	n.save()
	require.False(t, n.HasKey(0))
	n.setRow("0001", `{"v":2}`)
	n.setRow("0515", `{"v":1}`)
	for range 9 {
		n.alterOneStep(1, to)
	}
	n.crash()
	require.True(t, n.HasKey(0))
	require.Equal(t, "0515 0001", n.keysBy(0, api.IntValue(0), api.IntValue(4)))
	require.NoError(t, n.Audit())
}

func TestANewColumnIsHeldAgainstWhatRecordsAlreadyHad(t *testing.T) {
	n := newTable(t, nil)
	n.write("a", `{"id":"a","n":"7"}`, "b", `{"id":"b","n":"many"}`)
	column := []api.Column{{Name: "n", Type: api.ColumnInteger}}
	n.alter(n.shape().WithColumns(column))
	require.Contains(t, n.Refusal, `{"id":"b"} does not fit`)
	require.Empty(t, n.logged(2))

	n.write("b", `{"id":"b"}`)
	n.alter(n.shape().WithColumns(column))
	require.Equal(t, []string{`a={"id":"a","n":7}`, `b={"id":"b"}`}, n.rows())
	require.Equal(t, []string{"update a"}, n.logged(3))
}

func TestDroppingAUniqueKeyAdmitsThoseThatItKeptOut(t *testing.T) {
	n := newNode(t, Definition{Shape: mutation.Shape{Keys: []api.NamedKey{jsonKey("v", true)}}})
	n.write("a", `{"v":1}`, "b", `{"v":1}`, "c", `{"v":1}`)
	n.alter(n.shape().WithoutKey("v"))
	require.Len(t, n.rows(), 3)
	require.Empty(t, n.warned())
}

func TestACopyThatFoundAnotherOutcomeTakesTheSettledOne(t *testing.T) {
	n := newNode(t, Definition{})
	n.write("b", `{"v":1}`, "a", `{"v":1}`)
	n.alter(n.shape().WithKey(jsonKey("v", true), false))
	require.NotEmpty(t, n.Refusal)
	n.wanted.Settled = true
	n.idle(0)
	require.Equal(t, "b", n.keysBy(0))
	require.NotEmpty(t, n.unfit("a"))
}

func TestAnExpiredRowIsNeverServedAndIsLoggedAsADelete(t *testing.T) {
	eachKind(t, mutation.Shape{Keys: []api.NamedKey{jsonKey("v", false)}}, func(n *node) {
		n.setRow("old", "{}")
		n.setRow("renewed", "{}")
		n.idle(time.Minute)
		n.setRow("renewed", "{}")
		n.alter(mutation.Shape{Keys: n.def.Keys, Expire: time.Hour}, nil)

		n.AsOf(n.now.Add(59 * time.Minute))
		require.Equal(n, []string{"renewed={}"}, n.rows())
		require.Equal(n, "renewed", n.keysBy(0))
		found, err := n.Lookup([][]byte{[]byte("old")}, nil, 99)
		require.NoError(n, err)
		require.Nil(n, found[0])
		count := indexrpc.Selection{Named: new(uint8), Limit: 9, RowOptions: api.RowOptions{Count: true}}
		pages, err := n.Select(indexrpc.RowQuery{Selections: []indexrpc.Selection{count}, MaxBytes: 99}, nil)
		require.NoError(n, err)
		require.Equal(n, 1, pages[0].Count)

		n.idle(59 * time.Minute)
		require.Equal(n, []string{"delete old"}, n.logged(3))
		n.alter(mutation.Shape{Keys: n.def.Keys}, nil)
		n.idle(time.Hour)
		require.EqualValues(n, 1, n.Rows)
	})
}

// One copy does all that falls due as soon as it can, through kills. The other only ever takes records.
func TestCopiesAgreeWheneverTheyDoWhatFallsDue(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		shape := mutation.Shape{Schema: table("n", "integer"), Keys: []api.NamedKey{jsonKey("n", true)}, Expire: 40}
		eager, lazy := newNode(t, Definition{Shape: shape}), newNode(t, Definition{Shape: shape})
		to := shape
		to.Expire = time.Duration(random.IntN(3) * 30)
		to.Keys = [][]api.NamedKey{
			{shape.Keys[0], jsonKey("m", random.IntN(2) == 0)}, {mutation.Dropped(shape.Keys[0])},
		}[random.IntN(2)]
		eager.wanted = Plan{Revision: 1, To: to, At: eager.now.Add(time.Duration(random.IntN(600)))}
		lazy.wanted = eager.wanted
		for range 120 {
			eager.idle(time.Duration(random.IntN(9)))
			if upset := random.IntN(6); upset < 3 {
				[]func(){eager.save, eager.crash, eager.refill}[upset]()
			}
			record := api.Content{Key: fmt.Append(nil, random.IntN(6))}
			record.Payload = fmt.Appendf(nil, `{"id":"%d","n":%d,"m":%d}`,
				random.IntN(9), random.IntN(6), random.IntN(9))
			if draw := random.IntN(8); draw < 2 {
				record.Payload = nil
				record.Metadata = map[string][]byte{api.Tombstone: fmt.Append(nil, draw)}
			}
			lazy.now = eager.now
			eager.append(record)
			lazy.append(record)
			require.Equal(t, lazy.Digest, eager.Digest, "seed %d", seed)
			require.Equal(t, lazy.logged(0), eager.logged(0), "seed %d", seed)
		}
		require.EqualValues(t, 1, lazy.Revision)
		require.Zero(t, lazy.LateFor+eager.LateFor)
	}
}

func TestACopyKnowsThatItWasLateForAnAlteration(t *testing.T) {
	for name, pass := range map[string]func(*node){
		"a record":  func(n *node) { n.write("b", "{}") },
		"an expiry": func(n *node) { n.idle(time.Hour) },
	} {
		n := newNode(t, Definition{Shape: mutation.Shape{Expire: time.Minute}})
		n.write("a", "{}")
		plan := Plan{Revision: 1, At: n.now}
		n.Expect(plan)
		require.Zero(t, n.Missed(), name)

		pass(n)
		n.Expect(plan)
		require.EqualValues(t, 1, n.Missed(), name)
		n.wanted = plan
		n.idle(0)
		require.EqualValues(t, 1, n.LateFor, name)
	}
}
