package api

// The routes that find single records.
const (
	RouteRecordLookup = "/v1/feeds/records/lookup"
	RouteRecordSearch = "/v1/feeds/records/search"
)

// The limits of one Search.
const (
	MaxSearchRecords = 256
	MaxSearchScanned = 10_000
)

// Search asks for a Feed's records that pass every filter that is set. One must be.
type Search struct {
	Feed  string `json:"feed"`
	After Cursor `json:"after,omitempty"`
	// Limit defaults to 64 and is capped at MaxSearchRecords.
	Limit int64  `json:"limit,omitempty"`
	Key   []byte `json:"key_base64,omitempty"`
	// From and To are inclusive.
	From *Nanos `json:"from_event_time_ns,omitempty"`
	To   *Nanos `json:"to_event_time_ns,omitempty"`
	// MetadataKey must be present and, unless MetadataValue is nil, have that value.
	MetadataKey   string `json:"metadata_key,omitempty"`
	MetadataValue []byte `json:"metadata_value_base64,omitempty"`
}

// Found answers a Search.
type Found struct {
	Records []Record `json:"records"`
	SearchInfo
}

// SearchInfo says how far a Search got.
type SearchInfo struct {
	Scanned int `json:"scanned"`
	// Exhausted says that it reached the Feed's end. If not, go on after NextAfter.
	Exhausted bool    `json:"exhausted"`
	NextAfter *Cursor `json:"next_after"`
}
