package api

import (
	"time"

	"github.com/google/uuid"
)

// ListHistoryPolicies is SHOW HISTORY POLICIES. It answers with HistoryBindings.
const ListHistoryPolicies Listing = "history_policies"

// HistoryPolicy says how much of a Feed's history is kept. A zero field sets no limit.
type HistoryPolicy struct {
	// ExpireAfter goes by ingest time.
	ExpireAfter time.Duration `json:"expire_after_ns,omitempty"`
	// MaxRetainedBytes is for each Feed as a whole, and counts one copy of it.
	MaxRetainedBytes uint64 `json:"max_retained_bytes,omitempty"`
	// TierAfter is part of the protocol, and refused as not supported.
	TierAfter time.Duration `json:"tier_after_ns,omitempty"`
}

// HistoryBinding is a History Policy with the Domain or the Feed that it is set on.
type HistoryBinding struct {
	// ScopeKind is "Domain" or "Feed".
	ScopeKind string        `json:"scope_kind"`
	TargetID  uuid.UUID     `json:"target_id"`
	Name      string        `json:"name"`
	UpdatedAt int64         `json:"updated_at_ns"`
	Policy    HistoryPolicy `json:"policy"`
}

// SetHistoryPolicy is SET HISTORY POLICY. It replaces the scope's whole policy, and
// answers with a HistoryBinding.
type SetHistoryPolicy struct {
	Scope  Scope         `json:"scope"`
	Policy HistoryPolicy `json:"policy"`
}

// Tag implements Command.
func (SetHistoryPolicy) Tag() string { return "set_history_policy" }

// maxRetainedBytes is more than any Riverbed has, and leaves room for arithmetic.
const maxRetainedBytes = 1 << 63

// Validate implements Command.
func (c SetHistoryPolicy) Validate() error {
	switch p := c.Policy; {
	case p.TierAfter != 0:
		return Errorf(NotSupported, "TIER AFTER is not supported: all history stays on the storage nodes").
			WithRemedy("bound it with EXPIRE AFTER or MAX RETAINED BYTES")
	case p.ExpireAfter < 0:
		return Disallow("records cannot expire after %v", p.ExpireAfter).WithRemedy("give an age above zero")
	case p.MaxRetainedBytes > maxRetainedBytes:
		return Disallow("%d bytes is too large a limit", p.MaxRetainedBytes).
			WithRemedy("leave it out to keep any amount")
	case p == HistoryPolicy{}:
		return Disallow("the History Policy sets no limit").
			WithRemedy("give an age or a size above zero, or use DROP HISTORY POLICY to keep everything")
	}
	return c.Scope.Validate()
}

// ClearHistoryPolicy is DROP HISTORY POLICY. It answers with the HistoryBinding that
// there was. What has expired stays gone.
type ClearHistoryPolicy struct {
	Scope Scope `json:"scope"`
}

// Tag implements Command.
func (ClearHistoryPolicy) Tag() string { return "clear_history_policy" }

// Validate implements Command.
func (c ClearHistoryPolicy) Validate() error { return c.Scope.Validate() }
