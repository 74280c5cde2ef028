package memory

import (
	"math"
	"runtime/debug"
)

// Limit is the bytes that a process, or one of its services, may use in all. Zero means that none is known.
type Limit int64

// ProcessLimit is the limit that Go's collector keeps to.
func ProcessLimit() Limit {
	if bytes := debug.SetMemoryLimit(-1); bytes < math.MaxInt64 {
		return Limit(bytes)
	}
	return 0
}

// Percent is the Limit of one of several services that share l.
func (l Limit) Percent(percent int) Limit { return l / 100 * Limit(percent) }

// Size is that of a Budget or a cache: the usual number of bytes, or so many percent of the Limit if that is less.
func (l Limit) Size(usual int64, percent int) int64 {
	if l == 0 {
		return usual
	}
	return min(usual, int64(l.Percent(percent)))
}
