package kv

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
)

const (
	// rowOverheadBytes is the most that Badger adds to a key and its value in a log.
	rowOverheadBytes = 40
	// maxLogBytes is the most that a write-ahead log holds: it ends with the commit that fills it.
	maxLogBytes = memTableBytes + MaxCommitBytes
	// maxCompactionBytes is more than the tables that compactions have in the making at one time.
	maxCompactionBytes = 64 << 20
	// maxDropBytes is more than Badger's newest tables and the level below, which it rewrites when it drops keys.
	maxDropBytes = 128 << 20

	refillInterval = time.Second
	// While Badger writes in the background, the disk is looked at every watchInterval, for up to maxWatch.
	watchInterval = time.Millisecond
	maxWatch      = 10 * time.Second
)

// spaceGuard keeps Badger from meeting a full disk. Badger writes through memory maps of sparse files, where a block
// that cannot be had ends the process.
//
// Its logs are given their blocks ahead of each commit. A table's file cannot be, since Badger insists on making it and
// fills it at once, so room is made just before. Only a disk that fills within that one copy still ends the process.
type spaceGuard struct {
	reserve *disk.Reserve
	dir     string

	// wal and values belong to whoever writes to Badger.
	wal, values mappedLog
	// flushBytes is the room that a flush of the newest commits takes.
	flushBytes atomic.Int64
	// waiting counts the compactions that lack room.
	waiting atomic.Int32

	closed chan struct{}
	close  func()
}

func newSpaceGuard(d *disk.Dir) *spaceGuard {
	dir := d.Path(engineDir)
	r := &spaceGuard{
		reserve: d.Reserve(), dir: dir, closed: make(chan struct{}),
		wal:    mappedLog{dir: dir, extension: ".mem", digits: 5, log: d.Log()},
		values: mappedLog{dir: dir, extension: ".vlog", digits: 6, log: d.Log()},
	}
	stopRefilling := d.Every(refillInterval, d.Reserve().Refill)
	r.close = sync.OnceFunc(func() {
		stopRefilling()
		close(r.closed)
	})
	return r
}

// toFlush is the room for a table of what a write-ahead log holds, and for the start of the next log.
func toFlush(logBytes int64) int64 { return min(logBytes, maxLogBytes)*5/4 + stepBytes }

// beforeOpen waits for room to begin new logs, and to flush those that a crash has left. Each of those is deleted
// before the next is flushed.
func (r *spaceGuard) beforeOpen() error {
	need := toFlush(longestLog(r.dir, r.wal.extension))
	if err := r.reserve.AwaitRoom(func() error { return r.reserve.MakeRoomToFlush(need) }); err != nil {
		return err
	}
	left, _ := filepath.Glob(filepath.Join(r.dir, "*"+r.wal.extension)) // without a match there is nothing to watch
	if len(left) > 0 {
		r.watchFlush(left[len(left)-1], need)
	}
	return nil
}

// beforeCommit waits for room for some rows, and for the flush that they may set off.
func (r *spaceGuard) beforeCommit(ops []Op) error {
	const ownRows = 4 // Badger's mark of a transaction's end, and the engine's garbage count
	inline := int64(ownRows * rowOverheadBytes)
	large := int64(0)
	for _, op := range ops {
		inline += int64(len(op.key) + rowOverheadBytes)
		if len(op.value) < InlineBytes {
			inline += int64(len(op.value))
		} else {
			large += int64(len(op.key) + len(op.value) + rowOverheadBytes)
		}
	}
	return r.beforeWrite(inline, large)
}

func (r *spaceGuard) beforeWrite(inline, large int64) error {
	if err := r.wal.extend(r.reserve, inline); err != nil {
		return err
	}
	flush := toFlush(wholeSteps(r.wal.end))
	if large > 0 {
		if err := r.values.extend(r.reserve, large); err != nil {
			return err
		}
	}
	if large > 0 && r.values.end > valueLogBytes { // so Badger begins the next
		if err := r.reserve.AwaitRoom(func() error { return r.reserve.MakeRoom(stepBytes) }); err != nil {
			return err
		}
	}
	r.flushBytes.Store(toFlush(r.wal.end))
	return r.reserve.AwaitRoom(func() error { return r.reserve.KeepForFlush(flush) })
}

// beforeFlush runs while Badger holds the lock that reads take, so it cannot wait. The last commit has seen to the
// room.
func (r *spaceGuard) beforeFlush() {
	need := max(r.flushBytes.Load(), stepBytes)
	_ = r.reserve.MakeRoomToFlush(need)
	if logs, _ := filepath.Glob(filepath.Join(r.dir, "*"+r.wal.extension)); len(logs) > 0 {
		r.watchFlush(logs[len(logs)-1], need)
	}
}

// watchFlush covers the time that Badger takes to build a table in memory. It then writes the table and deletes the
// log.
func (r *spaceGuard) watchFlush(log string, need int64) {
	go r.watch(func() bool { return !exists(log) }, func() { _ = r.reserve.MakeRoomToFlush(need) })
}

// watch calls onFull if the disk fills up before something is over.
func (r *spaceGuard) watch(over func() bool, onFull func()) {
	full := func() bool {
		free, err := r.reserve.Free()
		return err == nil && free < disk.SlackBytes
	}
	if full() {
		return // the room that was made is among the blocks that only root may use, which cannot be watched
	}
	for deadline := time.Now().Add(maxWatch); time.Now().Before(deadline); {
		select {
		case <-r.closed:
			return
		case <-time.After(watchInterval):
		}
		if over() {
			return
		}
		if full() {
			onFull()
			return
		}
	}
}

// beforeTable holds a compaction until there is room for the table that it has built. It never gives up, since a
// compaction cannot be failed. Reads and commits go on meanwhile, unless the compaction is a drop's.
func (r *spaceGuard) beforeTable(dropping bool) {
	if !r.reserve.IsLow(maxCompactionBytes) {
		return
	}
	need := min(r.bytesOf(".sst"), maxCompactionBytes) + stepBytes
	if dropping {
		need = min(need, 2*stepBytes) // beforeDrop has made room for all of its tables
	}
	hasRoom := func() bool { return r.reserve.RequireFree(need) == nil || r.reserve.MakeRoom(need) == nil }
	if hasRoom() {
		return
	}
	r.waiting.Add(1)
	defer r.waiting.Add(-1)
	for !hasRoom() {
		time.Sleep(disk.RoomInterval)
	}
}

// mayDrop returns ErrFull unless Badger could drop keys without waiting for room, which would hold up every read.
func (r *spaceGuard) mayDrop() error {
	if r.waiting.Load() > 0 {
		return disk.ErrFull
	}
	return r.reserve.CouldMakeRoom(r.toDrop())
}

// beforeDrop is mayDrop, and makes the room. The flush with which a drop begins makes its own.
func (r *spaceGuard) beforeDrop() error {
	if err := r.mayDrop(); err != nil {
		return err
	}
	return r.reserve.MakeRoom(r.toDrop())
}

func (r *spaceGuard) toDrop() int64 {
	return min(r.bytesOf(".sst"), maxDropBytes) + r.flushBytes.Load()
}

// rewriteValues runs a rewrite of one value log, or returns ErrFull. The reserve is too small for one, but may see out
// one that is under way.
func (r *spaceGuard) rewriteValues(rewrite func()) error {
	if r.reserve.RequireFree(valueLogBytes/2) != nil {
		return disk.ErrFull
	}
	var over atomic.Bool
	defer over.Store(true)
	go r.watch(over.Load, func() { r.reserve.Spend(disk.SpareBytes) })
	rewrite()
	return nil
}

// beforeClose returns ErrFull if there is no room for the flush with which Badger closes.
func (r *spaceGuard) beforeClose() error { return r.reserve.KeepForFlush(r.flushBytes.Load()) }

func (r *spaceGuard) bytesOf(extension string) (bytes int64) {
	files, err := os.ReadDir(r.dir)
	if err != nil {
		return maxDropBytes
	}
	for _, file := range files {
		if info, err := file.Info(); err == nil && filepath.Ext(file.Name()) == extension {
			bytes += info.Size()
		}
	}
	return bytes
}
