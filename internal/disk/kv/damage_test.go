package kv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
)

func TestKillsDuringStartUpSetNothingAside(t *testing.T) {
	const variable = "STORE_TO_OPEN"
	if root := os.Getenv(variable); root != "" {
		d := lockDir(t, root)
		require.NoError(t, d.Open(func(fresh bool) error {
			fmt.Println("opening")
			_, err := Open(OnDisk(d), fresh)
			_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
			return err
		}))
		return
	}
	root := t.TempDir()
	d := lockDir(t, root)
	db := openDB(t, d)
	commit(t, db, 10)
	require.NoError(t, db.Close())
	before := d.ID
	d.Unlock()

	random := rand.New(rand.NewPCG(1, 1))
	for range 12 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+root)
		_, inErr := child.StdinPipe()
		out, outErr := child.StdoutPipe()
		require.NoError(t, errors.Join(inErr, outErr, child.Start()))
		said, _ := bufio.NewReader(out).ReadString('\n')
		time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond)))) // which picks where the kill falls
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
		require.Equal(t, "opening\n", said)
	}
	d = lockDir(t, root)
	require.NoError(t, openDB(t, d).Close())
	require.Equal(t, before, d.ID)
}

func TestFilesThatAKillLeftHalfMadeAreNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	db := openDB(t, d)
	commit(t, db, 10)
	require.NoError(t, db.Close())
	before := d.ID
	for _, name := range []string{
		"00900.mem", "000900.vlog", "000900.sst", "MANIFEST-REWRITE", "REWRITE-KEYREGISTRY", "KEYREGISTRY", "DISCARD",
	} {
		for _, size := range []int{0, 7, 20} {
			require.NoError(t, os.WriteFile(d.Path("badger/"+name), make([]byte, size), 0o600))
			require.NoError(t, openDB(t, d).Close())
			require.Equal(t, before, d.ID, "%s of %d bytes", name, size)
		}
	}
}

func TestAReadOfAClosedDatabaseIsNoDamage(t *testing.T) {
	require.NotErrorIs(t, asDamage(badger.ErrDBClosed), disk.ErrDamaged)
	require.NotErrorIs(t, asDamage(errors.New("opening a table: "+badger.ErrDBClosed.Error())), disk.ErrDamaged)
}

// Badger's compactors would go on in the new store, since they find their files by path.
func TestNoNewStoreIsMadeUnderADatabaseThatWasLeftOpen(t *testing.T) {
	root := t.TempDir()
	runs := 0
	err := disk.Use(t.Context(), root, slog.New(slog.DiscardHandler), func(d *disk.Dir) error {
		runs++
		db := openDB(t, d)
		if runs > 1 {
			return db.Close()
		}
		db.Fail(syscall.EIO)
		return errors.Join(disk.ErrDamaged, db.Close())
	})
	require.ErrorContains(t, err, "start the service again")
	require.Equal(t, 1, runs)
	require.NoDirExists(t, filepath.Join(root, "data"))
	aside, _ := filepath.Glob(filepath.Join(root, "damaged-*"))
	require.Len(t, aside, 1)
}
