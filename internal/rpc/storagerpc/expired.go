package storagerpc

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Expired refuses a read from a place ahead of what a Feed still keeps.
func Expired(feed uuid.UUID, through order.Stamp) error {
	earliest := order.EndOf(through).Cursor(feed)
	refusal := api.Errorf(api.CursorExpired, "records after the Cursor have expired under the Feed's History Policy").
		WithRemedy("go on from the earliest Cursor, %s, and accept the gap", earliest)
	refusal.Earliest = earliest
	return refusal
}
