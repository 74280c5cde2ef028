package api

// Quota is what a Domain may use of the whole Riverbed. A zero field sets no limit.
type Quota struct {
	// WriteBytes and ReadBytes are per second.
	WriteBytes uint64 `json:"write_bytes,omitempty"`
	ReadBytes  uint64 `json:"read_bytes,omitempty"`
	// StoredBytes counts one copy of the Domain's records and rows.
	StoredBytes uint64 `json:"stored_bytes,omitempty"`
	// Feeds counts each StateStore, Index and Pipe as one too.
	Feeds uint64 `json:"feeds,omitempty"`
}

// QuotaUse is what a Domain uses, in the units of its Quota. The rates are those of the last few seconds.
type QuotaUse struct {
	WriteBytes  uint64 `json:"write_bytes"`
	ReadBytes   uint64 `json:"read_bytes"`
	StoredBytes uint64 `json:"stored_bytes"`
	Feeds       uint64 `json:"feeds"`
	// WritesLimited and ReadsLimited say that some were refused or slowed in the last ten seconds.
	WritesLimited bool `json:"writes_limited"`
	ReadsLimited  bool `json:"reads_limited"`
}

// SetQuota is SET QUOTA. It replaces the Domain's whole Quota, and answers with the Domain.
type SetQuota struct {
	Domain string `json:"domain"`
	Quota  Quota  `json:"quota"`
}

// Tag implements Command.
func (SetQuota) Tag() string { return "set_quota" }

// maxQuota is more than any Riverbed has, and leaves room for arithmetic.
const maxQuota = 1 << 60

// Validate implements Command.
func (c SetQuota) Validate() error {
	switch largest := max(c.Quota.WriteBytes, c.Quota.ReadBytes, c.Quota.StoredBytes, c.Quota.Feeds); {
	case largest == 0:
		return Disallow("the quota sets no limit").WithRemedy("give one above zero, or use DROP QUOTA to lift them all")
	case largest > maxQuota:
		return Disallow("%d is too large a limit", largest).WithRemedy("leave it out to allow any amount")
	}
	return CheckName(c.Domain)
}

// DropQuota is DROP QUOTA. It answers with the Domain.
type DropQuota struct {
	Domain string `json:"domain"`
}

// Tag implements Command.
func (DropQuota) Tag() string { return "drop_quota" }

// Validate implements Command.
func (c DropQuota) Validate() error { return CheckName(c.Domain) }
