package api

// RouteRates answers with Rates.
const RouteRates = "/v1/admin/demand/rates"

// Rates is the whole Riverbed's traffic over the last few seconds.
type Rates struct {
	Rate
	// Feeds are the 20 with most records a second, the busiest first. Idle ones are left out.
	Feeds []FeedRate `json:"feeds"`
}

// Rate is traffic, for each second. Bytes are those of records as they are stored.
type Rate struct {
	AppendedRecords float64 `json:"appended_records"`
	AppendedBytes   float64 `json:"appended_bytes"`
	RecordsRead     float64 `json:"records_read"`
	ReadBytes       float64 `json:"read_bytes"`
}

// FeedRate is one Feed's part of Rates.
type FeedRate struct {
	Feed string `json:"feed"`
	Rate
}

// Plus adds two Rates.
func (r Rate) Plus(s Rate) Rate {
	return Rate{
		AppendedRecords: r.AppendedRecords + s.AppendedRecords,
		AppendedBytes:   r.AppendedBytes + s.AppendedBytes,
		RecordsRead:     r.RecordsRead + s.RecordsRead,
		ReadBytes:       r.ReadBytes + s.ReadBytes,
	}
}
