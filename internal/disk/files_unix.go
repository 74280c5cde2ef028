//go:build unix

package disk

import (
	"errors"
	"os"
	"syscall"
)

// lastErrno is above the number of any error that a system call gives.
const lastErrno = 200

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func isOutOfSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
