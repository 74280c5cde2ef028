package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a part of a file its blocks, and changes neither its contents nor its size. It returns
// errors.ErrUnsupported if the file system cannot.
func allocate(file *os.File, offset, length int64) error {
	for {
		err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, length)
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fallocate", err)
		}
	}
}

// nextHole is at or a little past the end of what has been written from an offset on. Blocks that are only allocated
// count as a hole. Where the file system cannot tell, it is the file's size.
func nextHole(file *os.File, from int64) (int64, error) { return file.Seek(from, unix.SEEK_HOLE) }
