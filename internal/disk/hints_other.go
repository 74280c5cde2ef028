//go:build !linux

package disk

import "os"

func punchHole(*os.File, int64, int64) {}

func dropCached(*os.File, int64, int64) {}

func syncData(file *os.File) error { return file.Sync() }
