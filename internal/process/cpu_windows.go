package process

import (
	"time"

	"golang.org/x/sys/windows"
)

// CPUTime is what this process has used since it started.
func CPUTime() (used time.Duration) {
	var created, exited, kernel, user windows.Filetime
	// A process may always ask about itself.
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	for _, ticks := range []windows.Filetime{kernel, user} {
		used += (time.Duration(ticks.HighDateTime)<<32 | time.Duration(ticks.LowDateTime)) * 100
	}
	return used
}
