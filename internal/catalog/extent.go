package catalog

import (
	"github.com/whitewater-go/whitewater/internal/order"
)

// Extent is the stretch of records that a Feed had at some moment.
type Extent struct {
	// Expired is the stamp through which its records were gone.
	Expired order.Stamp `json:"expired,omitempty"`
	// End is at or after the stamp of every record until then, and before that of every later one.
	End order.Stamp `json:"end,omitempty"`
}
