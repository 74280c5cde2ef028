//go:build unix

package main

import (
	"io/fs"
	"syscall"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

func blocksOf(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// freeze stops a node without closing its connections.
func freeze(node *proctest.Process) error { return node.Signal(syscall.SIGSTOP) }
