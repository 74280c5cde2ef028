//go:build unix

package disk

import "golang.org/x/sys/unix"

// Space reports the free and total bytes of the directory's volume.
func (d *Dir) Space() (free, total uint64, err error) {
	var volume unix.Statfs_t
	err = unix.Statfs(d.root, &volume)
	return volume.Bavail * uint64(volume.Bsize), volume.Blocks * uint64(volume.Bsize), err
}
