package disk

import "golang.org/x/sys/windows"

// Space reports the free and total bytes of the directory's volume.
func (d *Dir) Space() (free, total uint64, err error) {
	root, err := windows.UTF16PtrFromString(d.root)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(root, &free, &total, nil)
	}
	return free, total, err
}
