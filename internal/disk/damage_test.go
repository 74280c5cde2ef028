package disk

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/require"
)

func setAsideIn(root string) []string {
	aside, _ := filepath.Glob(filepath.Join(root, "damaged-*"))
	return aside
}

func TestOnlyAComplaintAboutAFileIsDamage(t *testing.T) {
	_, missing := os.Open(filepath.Join(t.TempDir(), "missing"))
	for _, err := range []error{missing, io.EOF, errors.New("manifest has bad magic")} {
		require.ErrorIs(t, AsDamage(err), ErrDamaged, err)
		require.ErrorIs(t, AsDamage(errors.New(err.Error())), ErrDamaged, err)
	}
	for _, cause := range []error{
		syscall.EIO, syscall.EINTR, syscall.EAGAIN, syscall.ETIMEDOUT, syscall.ENOSPC, syscall.EMFILE, syscall.ENOMEM,
		syscall.EACCES, syscall.EROFS, badger.ErrDBClosed, ErrFull,
	} {
		var err error = &fs.PathError{Op: "read", Path: "000001.sst", Err: cause}
		require.NotErrorIs(t, AsDamage(err), ErrDamaged, cause)
		if errno, ok := errors.AsType[syscall.Errno](cause); ok && errno > lastErrno {
			continue // which Go has made up for Windows, and no call gives
		}
		require.NotErrorIs(t, AsDamage(errors.New("opening a table: "+err.Error())), ErrDamaged, cause)
	}
}

func TestKillsDuringStartUpSetNothingAside(t *testing.T) {
	const variable = "STORE_TO_OPEN"
	if root := os.Getenv(variable); root != "" {
		d := lockDir(t, root)
		require.NoError(t, d.Open(func(fresh bool) error {
			fmt.Println("opening")
			_, err := OpenDB(d, fresh)
			_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
			return err
		}))
		return
	}
	root := t.TempDir()
	d := lockDir(t, root)
	db := openDB(t, d)
	commit(t, db, 0, 10)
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
	commit(t, db, 0, 10)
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

func TestTheTallyOfAnEarlierReleaseIsNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	require.NoError(t, os.WriteFile(d.Path("opening"), []byte("..."), 0o600))
	require.NoError(t, d.Open(func(bool) error { return nil }))
	require.Empty(t, setAsideIn(d.root))
}

func TestABugInAServiceIsNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	require.Panics(t, func() { _ = d.Open(func(bool) error { panic("a bug") }) })
	require.Empty(t, setAsideIn(d.root))
}

func TestNothingThatWasSetAsideIsEverDeleted(t *testing.T) {
	d := lockDir(t, t.TempDir())
	const times = 5
	for range times + 1 {
		require.NoError(t, d.Open(func(fresh bool) error {
			if !fresh {
				return ErrDamaged
			}
			return nil
		}))
	}
	require.Len(t, setAsideIn(d.root), times)
}
