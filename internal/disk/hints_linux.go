package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// punchHole is best effort: not every file system can.
func punchHole(file *os.File, offset, length int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
}
