//go:build unix

package process

import (
	"syscall"
	"time"
)

// CPUTime is what this process has used since it started.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // only a bad argument fails
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
