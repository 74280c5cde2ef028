package catalog

import (
	"cmp"
	"time"
)

// Retention is how much of a Feed's history is kept. A zero field sets no limit.
type Retention struct {
	// Age goes by ingest time.
	Age   time.Duration `json:"age_ns,omitempty"`
	Bytes uint64        `json:"bytes,omitempty"`
}

// RetentionOf takes each limit from the Feed's History Policy, or else its Domain's.
func (s State) RetentionOf(feed Feed) Retention {
	domain, _ := s.Domains.Get(feed.Parent)
	return Retention{Age: cmp.Or(feed.History.Age, domain.History.Age), Bytes: cmp.Or(feed.History.Bytes, domain.History.Bytes)}
}
