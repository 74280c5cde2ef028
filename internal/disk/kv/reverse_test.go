package kv

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAScanBackIsAScanReversed(t *testing.T) {
	const keys = 600
	random := rand.New(rand.NewPCG(1, 0))
	anyKey := func() []byte { return fmt.Appendf(nil, "row%03d", random.IntN(keys)) }
	d := lockDir(t, t.TempDir())
	db := openDB(t, d)
	defer func() { require.NoError(t, db.Close()) }()

	for round := range 6 {
		var ops []Op
		for range keys / 2 {
			if random.IntN(4) == 0 {
				ops = append(ops, Delete(anyKey()))
			} else {
				ops = append(ops, Put(anyKey(), fmt.Append(nil, "round ", round)))
			}
		}
		require.NoError(t, db.Commit(ops))
		if round%3 == 1 { // so that rows lie in tables as well as in the journal
			require.NoError(t, db.Close())
			db = openDB(t, d)
		}
		view := db.View()
		for range 20 {
			from, to := anyKey(), anyKey()
			if string(from) > string(to) {
				from, to = to, from
			}
			var forward, back []string
			require.NoError(t, view.Scan(from, to, func(key, value []byte) (bool, error) {
				forward = append(forward, string(key)+"="+string(value))
				return true, nil
			}))
			wanted := 1 + random.IntN(keys)
			require.NoError(t, view.ScanBack(from, to, func(key, value []byte) (bool, error) {
				back = append(back, string(key)+"="+string(value))
				return len(back) < wanted, nil
			}))
			slices.Reverse(forward)
			require.Equal(t, forward[:min(wanted, len(forward))], back, "round %d, from %s to %s", round, from, to)
		}
		view.Close()
	}
}
