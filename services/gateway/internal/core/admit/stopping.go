// Package admit has the refusal with which every part of a gateway turns callers away as it shuts down.
package admit

import "github.com/whitewater-go/whitewater/pkg/api"

// ErrStopping turns a caller away from a gateway that is shutting down.
var ErrStopping = api.Errorf(api.Unavailable, "the gateway is stopping").
	WithRemedy("send the same request to another gateway")
