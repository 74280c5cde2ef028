// Package fuzztest holds what the fuzz targets share.
package fuzztest

import (
	"runtime"
	"testing"
)

// slackBytes is what any call may allocate, however short its input: enough for an error and a buffer.
const slackBytes = 32 << 10

// AllocatesInProportion fails the test if decode allocates more than perByte for each byte of its input.
// Decode may be called several times.
func AllocatesInProportion(t *testing.T, inputBytes, perByte int, decode func()) {
	t.Helper()
	limit := uint64(slackBytes + perByte*inputBytes)
	var used uint64
	// The count is the whole process's, so only an excess that repeats is the call's own.
	for range 3 {
		if used = Allocated(decode); used <= limit {
			return
		}
	}
	t.Fatalf("%d bytes of input took %d bytes of memory, and the limit is %d", inputBytes, used, limit)
}

// Allocated is the bytes that the process allocates during the call, whether or not it keeps them.
func Allocated(call func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	call()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
