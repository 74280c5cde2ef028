// Package version names the build.
package version

import (
	"cmp"
	"runtime/debug"
	"sync"
)

// release is set by the linker, in `make dist` and in the image.
var release string

// Name is the release or, in a build that is none, the module version that Go recorded.
var Name = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version)
	}
	return release
})
