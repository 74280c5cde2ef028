package api

import "github.com/google/uuid"

// RecoverFeed is RECOVER FEED. It goes on from the one surviving copy of each
// range that has lost the others. Without Confirm it only says what that would
// lose. It answers with a Recovery.
type RecoverFeed struct {
	Feed    string `json:"feed"`
	Confirm bool   `json:"confirm,omitempty"`
}

// Tag implements Command.
func (RecoverFeed) Tag() string { return "recover_feed" }

// Validate implements Command.
func (c RecoverFeed) Validate() error { return CheckName(c.Feed) }

// RecoverRiverbed is RECOVER RIVERBED. It is RecoverFeed for every range, with those
// that keep progress and the journals of StateStores. It answers with a Recovery.
type RecoverRiverbed struct {
	Confirm bool `json:"confirm,omitempty"`
}

// Tag implements Command.
func (RecoverRiverbed) Tag() string { return "recover_riverbed" }

// Validate implements Command.
func (RecoverRiverbed) Validate() error { return nil }

// Recovery lists the lost ranges.
type Recovery struct {
	Recovered bool        `json:"recovered"`
	Ranges    []LostRange `json:"ranges"`
	// Missing describes the ranges of which no running node has a copy.
	Missing []string `json:"missing,omitempty"`
}

// LostRange is a range with one copy left.
type LostRange struct {
	// Feed is empty for a range that the Riverbed keeps for itself.
	Feed     string    `json:"feed"`
	RangeID  uuid.UUID `json:"range_id"`
	Survivor string    `json:"survivor"`
	// Records are known to be kept. Any acknowledged after LastIngestTime may be lost.
	Records        uint64 `json:"records"`
	LastIngestTime Nanos  `json:"last_ingest_time_ns"`
}
