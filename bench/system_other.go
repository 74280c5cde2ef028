//go:build !unix

package main

import (
	"errors"
	"io/fs"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

func blocksOf(info fs.FileInfo) int64 { return info.Size() }

func freeze(*proctest.Process) error { return errors.New("freezing a process needs Unix") }
