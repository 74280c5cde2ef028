package batch

import "github.com/whitewater-go/whitewater/pkg/api"

// Content decodes all that its writer put into record i but the event time. Its bytes are the batch's own.
func (s Stamped) Content(i int) api.Content {
	r, _ := decodeRecord(s.Body(i)) // only batches that decode are ever committed
	return r.Content
}
