//go:build !unix

package main

import "io/fs"

func blocksOf(info fs.FileInfo) int64 { return info.Size() }
