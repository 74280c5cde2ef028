package api

import (
	"time"
)

// Deduplication filters out a record if another with the same value came shortly before.
type Deduplication struct {
	By     Field         `json:"by"`
	Within time.Duration `json:"within_ns"`
}

// Join pairs each record with those of another Feed that have the same value, and are near it in time.
type Join struct {
	// Left is a field of the source's records, and Right one of the other Feed's.
	Left   Field         `json:"left"`
	Right  Field         `json:"right"`
	Within time.Duration `json:"within_ns"`
	OnMiss MissPolicy    `json:"on_miss,omitempty"`
}

// checkJoins judges DEDUPLICATE, JOIN and FROM STATESTORE.
func (c DefinePipe) checkJoins() error {
	if c.Operation.Deduplicate != nil || c.Operation.Join != nil || c.JoinFeed != "" || c.Store != "" {
		return Errorf(NotSupported, "DEDUPLICATE, JOIN and FROM STATESTORE are not supported")
	}
	return nil
}
