//go:build !linux

package cli

import (
	"context"
	"os"
)

// awaitRead takes written for read, since only Linux is known to tell a writer what its pipe still holds.
func awaitRead(context.Context, *os.File) error { return nil }
