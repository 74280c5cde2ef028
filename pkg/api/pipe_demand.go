package api

// RoutePipeDemand counts each Pipe's work.
const RoutePipeDemand = "/v1/admin/demand/pipes"

// PipeDemand answers RoutePipeDemand, with a row for every Pipe.
type PipeDemand struct {
	DemandScope
	Pipes   []PipeDemandRow `json:"pipes"`
	Domains DomainCounts    `json:"domains"`
}

// PipeDemandRow is one Pipe. It repeats its counters at the top, where SDKs look for them.
type PipeDemandRow struct {
	Pipe      string        `json:"pipe"`
	Domain    string        `json:"domain"`
	Operation OperationKind `json:"operation"`
	// Backfilling says that its last batch was full, with more records waiting.
	Backfilling bool      `json:"backfilling"`
	Stage       PipeStage `json:"stage"`
	// Telemetry is nil until the Pipe has been driven, or has failed.
	Telemetry *PipeTelemetry `json:"telemetry"`
	PipeTelemetry
}

// PipeCounters count a Pipe's work since its worker took it on.
type PipeCounters struct {
	// Drives counts batches: those Applied, those that found nothing to do, and attempts that Failed.
	Drives         uint64 `json:"drives"`
	Applied        uint64 `json:"applied"`
	Idle           uint64 `json:"idle"`
	Failed         uint64 `json:"failed"`
	RecordsFetched uint64 `json:"records_fetched"`
	FetchBytes     uint64 `json:"fetch_bytes"`
	Outputs        uint64 `json:"outputs"`
	StateMutations uint64 `json:"state_mutations"`
	Emissions      uint64 `json:"emissions"`
	RecordsRefused uint64 `json:"records_refused"`
	DriveWallNanos uint64 `json:"drive_wall_ns_total"`
}

// PipeTelemetry is PipeCounters, with the figures of the last batch.
type PipeTelemetry struct {
	PipeCounters
	LastDriveWallNanos uint64  `json:"last_drive_wall_ns"`
	LastPageRecords    int     `json:"last_page_records"`
	LastPageLimit      int     `json:"last_page_limit"`
	PaneRows           int     `json:"pane_rows_last"`
	PaneBytes          int64   `json:"pane_bytes_last"`
	LastDriveAt        *int64  `json:"last_drive_at_ns"`
	LastError          *string `json:"last_error"`
}
