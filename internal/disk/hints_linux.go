package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

const blockBytes = 4 << 10

// punchHole is best effort: not every file system can. A block that the hole only reaches
// into is merely zeroed there, and is freed once its other values have gone the same way.
func punchHole(file *os.File, offset, length int64) {
	punch := func(offset, length int64) {
		_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
	}
	punch(offset, length)
	for _, edge := range []int64{offset, offset + length} {
		var block [blockBytes]byte
		if start := edge &^ (blockBytes - 1); start != edge {
			if _, err := file.ReadAt(block[:], start); err == nil && block == [blockBytes]byte{} {
				punch(start, blockBytes)
			}
		}
	}
}

// dropCached takes synced bytes out of the page cache.
func dropCached(file *os.File, offset, length int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_DONTNEED)
}

// syncData leaves out the file's times.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
