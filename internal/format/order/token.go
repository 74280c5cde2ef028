package order

import (
	"fmt"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Token is the hash as the API shows it.
func (h KeyHash) Token() api.Token { return api.Token(fmt.Sprintf("%016x", uint64(h))) }

// FirstHash is the lowest that falls in the window.
func (w Window) FirstHash() KeyHash { return KeyHash(w) << 56 }
