//go:build !linux

package kv

import (
	"io"
	"os"
)

func nextHole(file *os.File, _ int64) (int64, error) { return file.Seek(0, io.SeekEnd) }
