package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// punchHole is best effort: not every file system can.
func punchHole(file *os.File, offset, length int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
}

// dropCached takes synced bytes out of the page cache.
func dropCached(file *os.File, offset, length int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_DONTNEED)
}

// syncData leaves out the file's times.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
