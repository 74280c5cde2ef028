package kv

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
)

func TestACrashLeavesAllOfALargeCommitOrNone(t *testing.T) {
	ops := []Op{Delete([]byte("key0"))}
	for n := range 3 * MaxCommitBytes / 2000 {
		ops = append(ops, Put(fmt.Append(nil, "row", n), make([]byte, 2000)))
	}
	for name, begun := range map[string]bool{"before its first part": false, "after its first part": true} {
		t.Run(name, func(t *testing.T) {
			d := lockDir(t, t.TempDir())
			db := openDB(t, d)
			defer func() { require.NoError(t, db.Close()) }()
			commit(t, db, 1)
			redo, err := OpenRedoLog(d, db)
			require.NoError(t, err)
			require.NoError(t, redo.begin(ops))
			want := 1
			if begun {
				require.NoError(t, db.Commit([]Op{Put(redoKey, nil), ops[0], ops[1]}))
				want = len(ops) - 1

				whole, err := os.ReadFile(d.Path(redoFile))
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(d.Path(redoFile), whole[:len(whole)/2], 0o600))
				_, err = OpenRedoLog(d, db)
				require.ErrorIs(t, err, disk.ErrDamaged)
				require.NoError(t, os.WriteFile(d.Path(redoFile), whole, 0o600))
			}

			_, err = OpenRedoLog(d, db)
			require.NoError(t, err)
			view := db.View()
			keys := 0
			defer view.Close()
			require.NoError(t, view.Scan([]byte("a"), []byte("z"), func(_, _ []byte) (bool, error) {
				keys++
				return true, nil
			}))
			require.Equal(t, want, keys)
		})
	}
}
