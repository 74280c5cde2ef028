//go:build !unix

package connlimit

import "math"

// fileLimit is out of reach on Windows, where a process may have millions of handles.
func fileLimit() int { return math.MaxInt32 }
