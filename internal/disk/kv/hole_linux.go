package kv

import (
	"os"

	"golang.org/x/sys/unix"
)

// nextHole is at or a little past the end of what has been written from an offset on. Blocks that are only allocated
// count as a hole. Where the file system cannot tell, it is the file's size.
func nextHole(file *os.File, from int64) (int64, error) { return file.Seek(from, unix.SEEK_HOLE) }
