//go:build !linux

package disk

import "os"

func punchHole(*os.File, int64, int64) {}
