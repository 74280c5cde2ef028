//go:build !unix

package cli

import "os"

// standsInForClosed is false here, where a write to an output that was closed fails by itself.
func standsInForClosed(*os.File) bool { return false }
