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
