package disk

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/windows"
)

// lastErrno is above the numbers of the errors that calls on files give.
const lastErrno = 2000

// syncDir needs a handle that may write, which os.Open does not give. The flush then persists the directory's
// structure: see "Server Requests Flushing Cached Data" in [MS-FSA].
func syncDir(path string) error {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	dir, err := windows.CreateFile(
		name, windows.GENERIC_WRITE, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	err = windows.FlushFileBuffers(dir)
	if errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, windows.ERROR_NOT_SUPPORTED) {
		err = nil // the volume, such as a network share, has no such call
	}
	if err := errors.Join(err, windows.CloseHandle(dir)); err != nil {
		return &fs.PathError{Op: "sync", Path: path, Err: err}
	}
	return nil
}

func isOutOfSpace(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
