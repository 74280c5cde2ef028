//go:build !linux

package disk

import (
	"errors"
	"io"
	"os"
)

func allocate(*os.File, int64, int64) error { return errors.ErrUnsupported }

func nextHole(file *os.File, _ int64) (int64, error) { return file.Seek(0, io.SeekEnd) }
