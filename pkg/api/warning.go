package api

import "slices"

// WarningCode says what a Warning is about. Programs branch on it.
type WarningCode string

// The kinds of Warning.
const (
	// WarnIncomplete says that a store or an Index began after records of its Feed had expired.
	WarnIncomplete WarningCode = "incomplete"
	// WarnUnfit says that some keys have no row, because their latest record does not fit or lost a unique claim.
	WarnUnfit WarningCode = "unfit"
	// WarnUnread says that some rows are listed under null, because a field without a type had no value to give.
	WarnUnread WarningCode = "unread"
	// WarnOutdated says that rows from before an upgrade may have missed their key's latest record.
	WarnOutdated WarningCode = "outdated"
	// WarnFilterFailed says that a page leaves out records or rows on which its filter failed.
	WarnFilterFailed WarningCode = "filter_failed"
	// WarnTypes says that a field holds values of another type than the query may have meant.
	WarnTypes WarningCode = "types"
)

// Warning is a reason why an answer may not be all that was asked for.
type Warning struct {
	Code    WarningCode `json:"code"`
	Message string      `json:"message"`
	// Count is how many records or rows it is about, if that is known.
	Count uint64 `json:"count,omitempty"`
}

// Error lets an iterator yield the Warning.
func (w Warning) Error() string { return w.Message }

// JoinWarnings gives those of two pages together. Of each Code the first stands, and a filter's failures add up.
func JoinWarnings(earlier, later []Warning) []Warning {
	joined := slices.Clone(earlier)
	for _, warning := range later {
		switch at := slices.IndexFunc(joined, func(w Warning) bool { return w.Code == warning.Code }); {
		case at < 0:
			joined = append(joined, warning)
		case warning.Code == WarnFilterFailed:
			joined[at].Count += warning.Count
		}
	}
	return joined
}
