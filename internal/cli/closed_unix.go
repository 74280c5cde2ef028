//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// standsInForClosed reports whether the file is what Go's runtime puts in the place of a standard
// output that was closed: the null device, open for reading too. A shell's > opens it for writing only.
func standsInForClosed(file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return false
	}
	null, err := os.Stat(os.DevNull)
	if err != nil || !os.SameFile(info, null) {
		return false
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR
}
