package disk

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // which has no such call, and needs none
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Blame marks a library's failure to open its files as ErrDamaged, unless the
// machine is at fault. Those libraries flatten errors to text, so text is matched.
func Blame(err error) error {
	machine := []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM}
	if slices.ContainsFunc(machine, func(errno syscall.Errno) bool { return strings.Contains(err.Error(), errno.Error()) }) {
		return err
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%w: %s", ErrDamaged, firstLine)
}
