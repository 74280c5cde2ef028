package httpapi

import (
	"bytes"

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
func countItems(text []byte) (items int, err error) {
	for _, mark := range []string{",", "[", "{"} {
		items += bytes.Count(text, []byte(mark))
	}
	if items <= fewItems {
		return items, nil
	}
	items = 0
	// open has the items so far of each array or object that has begun, below one for the text itself.
	open := []int{0}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = endOfString(text, at)
		case '[', '{':
			items++
			open = append(open, 1)
		case ']', '}':
			open = open[:max(len(open)-1, 1)]
		case ',':
			items++
			open[len(open)-1]++
		}
		if open[len(open)-1] > maxItems || len(open) > maxItems {
			const cause = "the request's JSON has more than %d items in one array or object"
			return 0, api.Errorf(api.InvalidRequest, cause, maxItems).
				WithRemedy("send at most %d records or ops, and %d metadata entries in each record",
					api.MaxBatchRecords, api.MaxMetadataEntries)
		}
	}
	return items, nil
}

// endOfString finds the quote that closes the one at the given place, or else the end of the text.
func endOfString(text []byte, at int) int {
	for {
		next := bytes.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		inside := text[at+1 : at+1+next]
		at += 1 + next
		if backslashes := len(inside) - len(bytes.TrimRight(inside, `\`)); backslashes%2 == 0 {
			return at
		}
	}
}
