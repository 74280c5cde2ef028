package api

import (
	"slices"
	"strings"
)

// RouteProfile answers with a profile in pprof's format, as MediaProfile.
const (
	RouteProfile = "/v1/admin/profile"
	MediaProfile = "application/octet-stream"
)

// ProfileKind says what a profile measures.
type ProfileKind string

// These watch the process for ProfileRequest.Seconds.
const (
	ProfileCPU   ProfileKind = "cpu"
	ProfileBlock ProfileKind = "block"
	ProfileMutex ProfileKind = "mutex"
)

// These are answered at once.
const (
	ProfileHeap      ProfileKind = "heap"
	ProfileAllocs    ProfileKind = "allocs"
	ProfileGoroutine ProfileKind = "goroutine"
)

const (
	// DefaultProfileSeconds is how long a profile watches unless it is told.
	DefaultProfileSeconds = 10
	// MaxProfileSeconds keeps a profile within a client's patience for one attempt.
	MaxProfileSeconds = 45
)

// ProfileRequest asks for a profile of the process that runs one service.
type ProfileRequest struct {
	// Service defaults to gateway, and Node to that of the gateway which is asked.
	Service string `json:"service,omitempty"`
	Node    string `json:"node,omitempty"`
	// Kind defaults to ProfileCPU.
	Kind    ProfileKind `json:"kind,omitempty"`
	Seconds int         `json:"seconds,omitempty"`
}

// Validate refuses what no service could answer. Fields may be left to their defaults.
func (r ProfileRequest) Validate() error {
	services := []string{"gateway", "control", "storage", "index", "pipes", "autoscaler"}
	kinds := []ProfileKind{ProfileCPU, ProfileBlock, ProfileMutex, ProfileHeap, ProfileAllocs, ProfileGoroutine}
	switch {
	case r.Service != "" && !slices.Contains(services, r.Service):
		return Errorf(InvalidRequest, "there is no service %.40q", r.Service).
			WithRemedy("choose among %s", strings.Join(services, ", "))
	case r.Kind != "" && !slices.Contains(kinds, r.Kind):
		return Errorf(InvalidRequest, "there is no profile of the kind %.40q", r.Kind).
			WithRemedy("choose among %s", kinds)
	case r.Seconds < 0 || r.Seconds > MaxProfileSeconds:
		return Errorf(InvalidRequest, "a profile cannot last %d seconds", r.Seconds).
			WithRemedy("ask for 1 to %d", MaxProfileSeconds)
	}
	return nil
}
