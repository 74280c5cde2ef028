package kv

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
)

// smallDisk is a file system that a test can fill. A full one ends a process that Badger has not been kept from
// meeting, so the test runs in a child, whose mounts end with it.
type smallDisk struct {
	t    *testing.T
	root string
}

func onSmallDisk(t *testing.T, test func(small smallDisk)) {
	const variable = "SMALL_DISK"
	if root := os.Getenv(variable); root != "" {
		if err := syscall.Mount("small", root, "tmpfs", 0, "size=320m"); err != nil {
			t.Skip("cannot mount a file system:", err)
		}
		test(smallDisk{t, root})
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=3m")
	child.Env = append(os.Environ(), variable+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	said, err := child.CombinedOutput()
	if errors.Is(err, syscall.EPERM) {
		t.Skip("needs root, to mount a file system")
	}
	require.NoError(t, err, "%.3000s", said)
}

func (s smallDisk) resize(bytes uint64) {
	require.NoError(s.t, syscall.Mount("small", s.root, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("size=", bytes)))
}

// fill leaves not one block.
func (s smallDisk) fill() {
	require.Eventually(s.t, func() bool { // a flush may be growing what is used
		var stat syscall.Statfs_t
		err := syscall.Statfs(s.root, &stat)
		size := fmt.Sprint("size=", (stat.Blocks-stat.Bfree)*uint64(stat.Bsize))
		return err == nil && syscall.Mount("small", s.root, "tmpfs", syscall.MS_REMOUNT, size) == nil
	}, time.Minute, time.Millisecond)
}

func (s smallDisk) free() { s.resize(320 << 20) }

// open returns once the reserve is there.
func (s smallDisk) open() (*disk.Dir, *DB) {
	d, err := disk.Lock(s.root, slog.New(slog.DiscardHandler))
	require.NoError(s.t, err)
	db := openDB(s.t, d)
	d.Reserve().Refill()
	return d, db
}

// megabyte is rows that stay out of the value log.
func megabyte(n int) (ops []Op) {
	noise := rand.NewChaCha8([32]byte{byte(n)})
	for row := range 512 {
		value := make([]byte, 2000)
		_, _ = noise.Read(value)
		ops = append(ops, Put(fmt.Append(nil, "bulk", n, "-", row), value))
	}
	return ops
}

func requireKeys(t *testing.T, db *DB, count int) {
	t.Helper()
	for n := range count {
		value, err := db.Find(fmt.Append(nil, "key", n))
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint("value", n), string(value))
	}
}

func TestAStoreWritesDropsAndRestartsOnAFullDisk(t *testing.T) {
	onSmallDisk(t, func(small smallDisk) {
		d, db := small.open()
		id := d.ID
		require.NoError(t, db.Commit(megabyte(0)))
		segments, err := segment.Open(d, 0)
		require.NoError(t, err)

		small.fill()
		commit(t, db, 200)
		require.NoError(t, db.Commit([]Op{Put([]byte("large"), make([]byte, 100<<10))}))
		small.fill()
		_, err = segments.Append(make([]byte, 300<<10))
		require.NoError(t, errors.Join(err, segments.Finish()))
		require.NotEmpty(t, d.LowSpace())
		small.fill()
		require.NoError(t, db.Drop(t.Context(), []byte("bulk"), db.Commit))

		for range 7 { // which leaves enough tables for a compaction
			commit(t, db, 1)
			require.NoError(t, db.Close())
			db = openDB(t, d)
		}
		require.Equal(t, id, d.ID)
		requireKeys(t, db, 200)
		require.NoError(t, db.Close())
	})
}

func TestAFlushOnAFullDiskIsPaidForByTheReserve(t *testing.T) {
	onSmallDisk(t, func(small smallDisk) {
		d, db := small.open()
		for n := range 14 {
			require.NoError(t, db.Commit(megabyte(n)))
		}
		d.Reserve().Refill()
		small.fill()
		for n := 14; n < 18; n++ {
			require.NoError(t, db.Commit(megabyte(n)))
		}
		require.NoError(t, db.Close())
		require.NotZero(t, badgerOf(db).merger.flushes.Load())
	})
}

func TestWhatACrashLeftIsFlushedOnAFullDisk(t *testing.T) {
	onSmallDisk(t, func(small smallDisk) {
		d, db := small.open()
		commit(t, db, 10)
		require.NoError(t, db.Commit(megabyte(0)))
		db.Fail(errors.New("crash"))
		require.ErrorIs(t, db.Close(), errLeftOpen)
		id := d.ID
		small.fill()
		db = openDB(t, d)
		requireKeys(t, db, 10)
		require.NoError(t, db.Close())
		require.Equal(t, id, d.ID)
	})
}

func TestACompactionWaitsForRoomWhileCommitsGoOn(t *testing.T) {
	onSmallDisk(t, func(small smallDisk) {
		d, db := small.open()
		for table := range 5 {
			for n := range 4 {
				require.NoError(t, db.Commit(megabyte(4*table+n)))
			}
			require.NoError(t, db.Close())
			if table == 4 { // five tables set a compaction off
				small.fill()
			}
			db = openDB(t, d)
		}
		room := badgerOf(db).room
		require.Eventually(t, func() bool { return room.waiting.Load() > 0 }, time.Minute, time.Millisecond)
		commit(t, db, 10)
		requireKeys(t, db, 10)
		require.ErrorIs(t, db.Drop(t.Context(), []byte("bulk"), db.Commit), disk.ErrFull)

		small.free()
		require.Eventually(t, func() bool { return room.waiting.Load() == 0 }, time.Minute, time.Millisecond)
		require.NoError(t, db.Close())
	})
}

func TestWithItsReserveUsedUpAStoreWaitsForRoom(t *testing.T) {
	onSmallDisk(t, func(small smallDisk) {
		d, db := small.open()
		small.fill()
		var err error
		for n := 0; err == nil; n++ {
			err = badgerOf(db).Commit(megabyte(n))
		}
		require.ErrorIs(t, err, disk.ErrFull, "a store that is being stopped waits no longer")

		d.Reserve().WaitUntil(t.Context().Done())
		committed := make(chan error)
		go func() { committed <- db.Commit(megabyte(0)) }()
		require.Never(t, func() bool { return db.failed() != nil }, 2*disk.RoomInterval, disk.RoomInterval/4)
		small.free()
		require.NoError(t, <-committed)
		require.Eventually(t, func() bool {
			info, err := os.Stat(filepath.Join(small.root, "reserve"))
			return err == nil && info.Size() >= disk.SpareBytes
		}, time.Minute, time.Millisecond)
		require.NoError(t, db.Close())
	})
}
