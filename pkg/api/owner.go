package api

import (
	"cmp"
	"slices"
)

// Tenure says with whose rights a StateStore or an Index follows its Feed.
type Tenure struct {
	// Owner is a Role, or empty.
	Owner string `json:"owner,omitempty"`
	// Stopped says which right the Owner has lost. Until that is back, reads fail with RightLost.
	Stopped string `json:"stopped,omitempty"`
}

// SetOwner is SET OWNER. It gives a Reader, a Writer or a Subscription to the Role that is to use it, or a Pipe, a
// StateStore or an Index to the Role with whose rights it is to run. It answers with a Resource.
type SetOwner struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Role is empty for no owner. Any key with the right may then use the resource, and no revocation stops it.
	Role string `json:"role,omitempty"`
	// FirstUse, in place of a Role, takes a Reader or a Subscription for the caller's Role if an administrator
	// declared it and no Role has used it yet. A gateway sends this by itself when a use begins.
	FirstUse bool `json:"first_use,omitempty"`
}

// Tag implements Command.
func (SetOwner) Tag() string { return "set_owner" }

// Validate implements Command.
func (c SetOwner) Validate() error {
	owned := []Kind{KindReader, KindWriter, KindSubscription, KindPipe, KindStateStore, KindIndex}
	if !slices.Contains(owned, c.Kind) {
		return Disallow("the kind %.64q has no owner", c.Kind).WithRemedy("use one of %v", owned)
	}
	if c.FirstUse && (c.Role != "" || c.Kind != KindReader && c.Kind != KindSubscription) {
		return Disallow("first_use is for a Reader or a Subscription, and takes no role").WithRemedy("leave it out")
	}
	return cmp.Or(CheckName(c.Name), CheckName(cmp.Or(c.Role, c.Name)))
}

// Declassify is DECLASSIFY. A denial on a Pipe's source covers what the Pipe writes, even once the Pipe has been
// dropped. This ends that for one Pipe, but for its quarantine Feed, or, given a Feed, for all the dropped Pipes that
// wrote to it. It answers with a Resource.
type Declassify struct {
	// Kind is KindPipe or KindFeed.
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Tag implements Command.
func (Declassify) Tag() string { return "declassify" }

// Validate implements Command.
func (c Declassify) Validate() error {
	if c.Kind != KindPipe && c.Kind != KindFeed {
		return Disallow("the kind %.64q cannot be declassified", c.Kind).WithRemedy("name a Pipe or a Feed")
	}
	return CheckName(c.Name)
}
