package httpapi

import (
	"github.com/whitewater-go/whitewater/internal/value/jsonsize"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxItems bounds one array or object. It is above every limit of the protocol, so that a request which is only a
	// little too long is refused in that limit's own words.
	maxItems = 2 * api.MaxMetadataEntries
	// Up to fewItems are not worth telling from the commas and brackets inside strings.
	fewItems = 16 << 10
)

// reserveJSON counts what a body holds, and makes room for that, before any of it is built.
func (c *call) reserveJSON(body []byte) error {
	items, err := countItems(body)
	if err != nil {
		return err
	}
	return c.core.ReserveDecoding(c.Context(), len(body), items)
}

// countItems is at least the number of elements and members in a JSON text, which need not be valid. It refuses one
// that has too many in one place.
func countItems(text []byte) (int, error) {
	if items := jsonsize.Rough(text).Items; items <= fewItems {
		return items, nil
	}
	counts, rest := jsonsize.Exact(text, maxItems)
	if counts.Widest > maxItems || counts.Depth >= maxItems {
		const cause = "the request's JSON has more than %d items in one array or object"
		return 0, api.Errorf(api.InvalidRequest, cause, maxItems).
			WithRemedy("send at most %d records or ops, and %d metadata entries in each record",
				api.MaxBatchRecords, api.MaxMetadataEntries)
	}
	// The rest counts too, so that the bound does not depend on where a decoder gives up.
	return counts.Items + jsonsize.Rough(rest).Items, nil
}
