//go:build unix

package connlimit

import (
	"math"
	"syscall"
)

// fileLimit is the soft limit, which Go has raised to the hard one at start.
func fileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
